package dev.turnout.index

import org.apache.spark.sql.AnalysisException
import org.apache.spark.sql.catalyst.parser.ParseException

/** The statements on indexes, as people type them. */
class SyntaxSuite extends IndexedSuite {
  private lazy val t: String = {
    layOut(
      "t",
      s"SELECT *, id AS `desc`, id AS `a, b` FROM (${events(0, 600)})",
      "id",
      300,
      "TBLPROPERTIES (delta.columnMapping.mode = 'name')")
    "t"
  }

  /** Runs a statement that creates the index `i`, and drops that after a check. */
  private def creating(statement: => Any)(check: => Any): Unit = {
    assert(call("indexes", t).isEmpty)
    statement
    try check
    finally sql("DROP INDEX i ON t"): Unit
  }

  private def described = Seq("keys", "include").map(state(t, "i").getAs[String])

  test("expressions, directions and INCLUDE give an index that serves") {
    creating(sql("CREATE INDEX i ON t (lower(email))")) {
      val ran = same(s"SELECT * FROM t WHERE lower(email) = lower(${email(7)})")
      assert(access(ran) == Seq("i fetch") && ran.rows.size == 1)
    }
    creating(sql("CREATE INDEX i ON t (user, id DESC) INCLUDE (p, email)")) {
      val ran = same("SELECT id, p, email FROM t WHERE user = 21 ORDER BY id DESC")
      assert(access(ran) == Seq("i covering") && ran.rows.size == 2)
    }
  }

  test("case, comments, quoting, variables and other databases' order of clauses") {
    val spellings = Seq(
      "/* 😀 */ create\tindex if not exists `I` on table t using BTREE (\r\n user asc nulls last, -- (\r\n id desc\r\n)\r\ninclude(*) ;; " ->
        Seq("user, id", "*"),
      "CREATE INDEX i USING sorted ON SyntaxSuite.t (desc DESC, `a, b`) OPTIONS (upkeep 'manual') INCLUDE (`a, b` /* , */, P)" ->
        Seq("desc, `a, b`", "`a, b`, p"),
      s"CREATE INDEX i ON delta.`${folderOf(t)}` ((concat(email, '😀), DESC')) DESC, id - desc) USING btree" ->
        Seq("(concat(email, '😀), DESC')), id - desc", ""),
      "CREATE INDEX i ON IDENTIFIER('t') (upper(${key})) OPTIONS (include = 'p')" ->
        Seq("upper(email)", "p"),
      "CREATE INDEX i ON t USING Sorted (s.a)" -> Seq("s.a", "")
    )
    for ((statement, expected) <- spellings)
      withClue(statement)(creating(withSettings("key" -> "email")(sql(statement))) {
        assert(described == expected && coverage(t, "i") == 1)
      })
    creating(sql("CREATE INDEX i ON t (id DESC)")) {
      sql("CREATE INDEX IF NOT EXISTS i ON t (lower(email))")
      refusedAs("ALREADY_EXISTS", "CREATE INDEX i ON t (lower(email))")
      assert(described == Seq("id", ""))
    }
    creating(call("add_index", t, "name => 'i'", "keys => 'p, id DESC'", "kind => ' BTree '"))(
      assert(described == Seq("p, id", "")))
  }

  test("what Turnout does not offer gets the statement to type instead") {
    val instead = Seq(
      "CREATE UNIQUE INDEX i ON t (id DESC) INCLUDE (p);" -> "CREATE INDEX i ON t (id DESC) INCLUDE (p)",
      "create index i on t using btree (user) where p = 1" -> "CREATE INDEX i ON t using btree (user)",
      "CREATE INDEX CONCURRENTLY IF NOT EXISTS i ON t (id)" -> "CREATE INDEX IF NOT EXISTS i ON t (id)",
      "CREATE INDEX ON t (lower(email))" -> "CREATE INDEX by_lower_email ON t (lower(email))",
      "CREATE BLOOMFILTER INDEX ON TABLE db.t FOR COLUMNS (email OPTIONS (fpp = 0.1, numItems = 9), s.a)" ->
        "CREATE INDEX by_email ON db.t (email); CREATE INDEX by_s_a ON db.t (s.a)",
      "DROP BLOOMFILTER INDEX ON t FOR COLUMNS (email)" -> "DROP INDEX by_email ON t",
      "ALTER INDEX i ON t REBUILD" -> "CALL turnout.maintain(table => 't')",
      "DROP INDEX IF EXISTS i" -> "DROP INDEX IF EXISTS i ON <table>"
    )
    for ((typed, advice) <- instead) refusedAs("UNSUPPORTED", typed, s"instead: $advice")
    refusedAs("UNSUPPORTED", "ALTER INDEX i RENAME TO j", "DROP INDEX i ON <table>; CREATE INDEX")
  }

  test("a mistake is named, and leaves no index") {
    val mistakes = Seq(
      "(lower(email)" -> "keys in parentheses",
      "()" -> "keys in parentheses",
      "(id DESC) INCLUDE p" -> "'INCLUDE p' is not a clause",
      "(id) INCLUDE (p) INCLUDE (user)" -> "INCLUDE twice",
      "(id) INCLUDE (p) OPTIONS (Include = 'user')" -> "both INCLUDE and",
      "(id DESC); DROP TABLE t" -> "is not a clause",
      "(id DESC,)" -> "Cannot read the keys",
      "(email text_pattern_ops)" -> "Cannot read the keys",
      "(lower(nope))" -> "nope, which is no column",
      "(exists(map_keys(attrs), k -> k = 'a'))" -> "uses exists",
      "(md5(to_json(s)))" -> "uses to_json"
    )
    for ((rest, cause) <- mistakes)
      refusedAs("INVALID_ARGUMENT", s"CREATE INDEX i ON $t $rest", cause)
    refusedAs("INVALID_OPTION", "CREATE INDEX i ON t (id) INCLUDE (nope)", "Cannot include nope")
    refusedAs("INVALID_OPTION", "CREATE INDEX i ON t (id DESC) OPTIONS (kind = 'sorted')", "kind")
    refusedAs("INVALID_OPTION", "CREATE INDEX i ON t USING gist (id)", "no kind", "gist", "sorted")
    refused("CREATE INDEX i ON nope (id DESC)", "TABLE_OR_VIEW_NOT_FOUND")
    assert(call("indexes", t).isEmpty)
  }

  test("other text and other tables are Spark's") {
    sql("CREATE TABLE plain (id INT) USING parquet")
    refusedAs("WRONG_KIND_OF_TABLE", "CREATE INDEX i ON plain (id DESC)", "plain")
    for (statement <- Seq(
        "CREATE INDEX i ON plain (id)",
        "CREATE INDEXES i ON t (id DESC)",
        "DROP INDEX i ON",
        "SELECT 'CREATE INDEX' FROM (")) {
      val errors = Seq(run _, twin.run _).map(in => intercept[AnalysisException](in(statement)))
      assert(errors.map(_.getCondition).distinct.size == 1, statement)
    }
    intercept[ParseException](sql("CREATE INDEX i ON t (id DESC) OPTIONS (upkeep = manual)"))
  }

  test("a second index on the same keys is pointed out") {
    creating(sql("CREATE INDEX i ON t (lower(email), id)")) {
      sql("CREATE INDEX j ON t (LOWER( Email ), ID DESC)", "CREATE INDEX k ON t (id, lower(email))")
      val reasons = call("indexes", t).map(_.getAs[String]("reason"))
      sql("DROP INDEX j ON t", "DROP INDEX k ON t")
      assert(reasons == Seq("it has the same keys as j", "it has the same keys as i", null))
    }
  }
}
