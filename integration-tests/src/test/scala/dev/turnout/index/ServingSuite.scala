package dev.turnout.index

import org.apache.spark.sql.execution.SortExec

import dev.turnout.support.Spans

/** What an index serves, and when it is passed over. */
class ServingSuite extends IndexedSuite {
  private lazy val t: String = {
    table("t")
    withSettings("spark.turnout.layout.fileBytes" -> "30k") {
      sql(
        "CREATE INDEX By_Email ON t (EMAIL)",
        "CREATE INDEX by_user ON t (user, id) OPTIONS (Include = ' p ')")
    }
    sql("CREATE INDEX by_a ON t (s.a)")
    call("add_index", "t", "name => 'by_lower'", "keys => 'lower(email)'")
    call("add_index", "t", "name => 'by_k'", """keys => "attrs['k']"""")
    "t"
  }

  test("a lookup decodes its one row, with no job") {
    val lookup = s"SELECT * FROM $t WHERE email = ${email(77)}"
    val ran = gated(same(lookup))
    assert(ran.lines("Index") == Seq("Index: name=by_email, access=fetch, covered=8/8"))
    assert(ran.files == 1 && ran.rowsRead == 1 && jobsIn(run(lookup)) == 0)
  }

  test("lists, ranges, prefixes, NULL, fields and expressions") {
    val served = Seq(
      s"email IN (${email(1)}, ${email(3999)}, 'none')" -> "by_email",
      "email BETWEEN 'U10' AND 'U11'" -> "by_email",
      "email LIKE 'Uab%'" -> "by_email",
      "user IS NULL" -> "by_user",
      "user <=> 14 AND id > 2000" -> "by_user",
      "user + 1 = 15" -> "by_user",
      "s.a = 62" -> "by_a",
      "lower(email) = concat('u', md5('9'))" -> "by_lower",
      "attrs['k'] = md5('-9')" -> "by_k"
    )
    for ((condition, index) <- served) withClue(condition) {
      val ran = same(s"SELECT * FROM $t WHERE $condition")
      assert(
        access(ran) == Seq(s"$index fetch") && ran.rows.nonEmpty && ran.rowsRead == ran.rows.size)
    }
  }

  test("an OR spans two indexes, or an index and the table's own order") {
    val two = same(s"SELECT * FROM $t WHERE email = ${email(2)} OR user = 14")
    assert(access(two) == Seq("by_email fetch", "by_user fetch") && two.rowsRead == two.rows.size)
    assert(same(s"SELECT * FROM $t WHERE email = ${email(2)} OR id = 3000").files == 2)
    assert(
      access(same(s"SELECT * FROM $t WHERE email = ${email(2)} OR p = 1"))
        .forall(_.endsWith("fetch")))
  }

  test("a query that needs only what an index holds opens none of the table's files") {
    val ran = same(s"SELECT id, p FROM $t WHERE user = 14")
    assert(access(ran) == Seq("by_user covering") && ran.files == 1)
    assert(
      access(same(s"SELECT id, input_file_name() FROM $t WHERE user = 14")) == Seq("by_user fetch"))
    val window = same(s"SELECT id, rank() OVER (PARTITION BY user ORDER BY id) FROM $t")
    assert(window.shuffles == 0 && !window.operators.exists(_.isInstanceOf[SortExec]), window.plan)
    assert(same(s"SELECT user, sum(p) FROM $t GROUP BY user").shuffles == 0)
    assert(
      withoutBroadcast(same(s"SELECT a.id, b.p FROM $t a JOIN $t b USING (user)")).shuffles == 0)
  }

  test("the first rows by a key") {
    for (order <- Seq(
        "email",
        "email DESC",
        "user DESC, id",
        "user NULLS LAST, id",
        "lower(email) DESC")) {
      val ran = same(s"SELECT * FROM $t ORDER BY $order LIMIT 7")
      assert(access(ran).nonEmpty && ran.rowsRead < 30, order)
    }
    same(s"SELECT * FROM $t WHERE p = 1 ORDER BY email LIMIT 7")
  }

  test("the keys of joins and subqueries, also those of another lookup") {
    withAndWithoutAqe {
      for (query <- Seq(
          s"SELECT t.* FROM $t JOIN ${Spans.alerts} a ON t.user = a.n",
          s"SELECT * FROM $t WHERE lower(email) IN (SELECT concat('u', md5(string(n))) FROM ${Spans.alerts})",
          s"SELECT o.* FROM $t o JOIN $t c ON o.user = c.s.a WHERE lower(c.email) = concat('u', md5('2'))"
        )) {
        val ran = same(query)
        assert(ran.rows.nonEmpty && ran.rowsRead < 100, ran.plan)
      }
    }
    val many = same(
      s"SELECT * FROM $t WHERE email IN (SELECT concat('U', md5(string(id * 9))) FROM range(300))")
    assert(many.rowsRead == 300)
  }

  test("a key that matches a tenth of the rows takes the scan, unless it is forced") {
    val wide = s"SELECT * FROM $t %s WHERE user < 40"
    assert(access(gated(same(wide.format("")))).isEmpty)
    assert(gated(reasons(wide.format(""), "scan", "passed over")).contains("too many rows"))
    assert(access(gated(same(wide.format("WITH (index = 'BY_USER')")))) == Seq("by_user fetch"))
    refusedAs("NOT_FOUND", wide.format("WITH (index = 'nope')"))
    assert(
      access(withSettings("spark.turnout.indexes.enabled" -> false)(same(wide.format("")))).isEmpty)
    assert(access(same(s"SELECT * FROM $t WHERE upper(email) = 'X'")).isEmpty)
  }

  test("the first rows by very long keys take the scan, which reads each once") {
    layOut("docs", "SELECT id, repeat(md5(string(id)), 500) AS doc FROM range(200)", "id", 50)
    sql("CREATE INDEX i ON docs (doc)")
    val query = "SELECT * FROM docs ORDER BY doc LIMIT 10"
    assert(access(gated(same(query))).isEmpty && access(same(query)) == Seq("i fetch"))
  }

  test("a search gives up where the estimate is far too low, and the rows stay right") {
    // The manifest knows each key alone, and so not that the second follows the first.
    layOut(
      "paired",
      "SELECT id, IF(id < 2000, id % 4 * 2 + 1, id % 10 * 2) AS a, a AS b, md5(string(id)) AS note FROM range(16000)",
      "id",
      2000)
    sql("CREATE INDEX i ON paired (a, b)")
    val ran =
      scaled(1000)(same("SELECT * FROM paired WHERE a IN (1, 3, 5, 7) AND b IN (1, 3, 5, 7)"))
    assert(access(ran) == Seq("i fetch") && ran.rows.size == 2000 && ran.files == 8)
  }

  test("an expression is served only under the settings that it was indexed with") {
    withSettings("spark.sql.ansi.enabled" -> false) {
      assert(access(same(s"SELECT * FROM $t WHERE lower(email) = 'x'")).isEmpty)
      assert(state(t, "by_lower").getAs[String]("reason").contains("other settings"))
    }
  }

  test("bad input gets a clear error and leaves nothing behind") {
    val before = folderOf(t).resolve("_turnout").toFile.list().toSet
    def add(keys: String, name: String = "x") =
      s"""CALL turnout.add_index(table => 't', name => '$name', keys => "$keys")"""
    for (keys <- Seq(
        "nope",
        "s",
        "rand()",
        "1",
        "max(id)",
        "id + unix_timestamp()",
        "id desc desc",
        "explode(attrs)",
        "email COLLATE UTF8_LCASE"))
      withClue(keys)(refusedAs("INVALID_ARGUMENT", add(keys)))
    refusedAs("INVALID_NAME", add("id", "../x"))
    refusedAs("INVALID_NAME", "CREATE INDEX `../x` ON t (id)")
    refusedAs("ALREADY_EXISTS", "CREATE INDEX by_email ON t (email)")
    for (options <- Seq("nope = 1", "include = 'nope'", "upkeep = 'never'"))
      refusedAs("INVALID_OPTION", s"CREATE INDEX x ON t (id) OPTIONS ($options)")
    refusedAs("NOT_FOUND", "DROP INDEX x ON t")
    refusedAs(
      "WRONG_KIND_OF_TABLE",
      "CALL turnout.add_layout(table => 't', name => 'x', sorted_by => 'id')",
      "CREATE INDEX",
      "USING proxy")
    sql("CREATE INDEX IF NOT EXISTS by_email ON t (id)", "DROP INDEX IF EXISTS x ON t")
    assert(folderOf(t).resolve("_turnout").toFile.list().toSet == before)
    assert(sql("DESCRIBE HISTORY t").count() == 1)
  }

  test("a managed proxy's index is its primary's, and advise proposes one that runs") {
    table("m_main", "PARTITIONED BY (p)")
    sql("CREATE TABLE m USING proxy OPTIONS (targets = 'm_main', sync = 'immediate')")
    val queries =
      Seq("user = 14", "lower(email) = 'secret'").map(test => s"SELECT * FROM m WHERE $test")
    (queries :+ "SELECT * FROM m WHERE id = 7 AND p = 1").foreach(run)
    val advice = call("advise", "m").map(_.getAs[String]("statement"))
    assert(advice.size == 2 && !advice.exists(_.contains("secret")), advice)
    assert(sql(s"""CALL turnout.advise(query => "${queries.head}")""").count() == 1)
    sql(advice: _*)
    assert(queries.forall(query => access(same(query)).nonEmpty) && call("advise", "m").isEmpty)
    sql("CREATE INDEX whole ON m (email) OPTIONS (include = '*')")
    assert(
      access(same(s"SELECT * FROM m WHERE email = ${email(8)} AND p = 0")) == Seq("whole covering"))
    assert(call("maintain", "m").size == 3 && call("indexes", "m_main").size == 3)
  }
}
