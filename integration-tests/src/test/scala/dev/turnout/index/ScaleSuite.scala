package dev.turnout.index

import java.nio.file.Files

import dev.turnout.support.{Logs, Ran}

/** An index of many runs and parts, each of which stays bounded. */
class ScaleSuite extends IndexedSuite {
  private lazy val t: String = {
    table("t", "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    index("t", "CREATE INDEX by_email ON t (email)", "CREATE INDEX by_user ON t (user)")
    sql("DELETE FROM t WHERE id % 10 = 3")
    "t"
  }

  /** Nine rows in ten belong to one tenant, and some to none. */
  private def tenants(name: String): Unit = {
    layOut(
      name,
      """SELECT id, CASE WHEN id % 50 = 1 THEN NULL WHEN id % 10 = 0 THEN id ELSE 7 END AS tenant,
        |id * 37 % 4000 AS ts, md5(string(id)) AS note FROM range(4000)""".stripMargin,
      "id",
      500
    )
    index(name, s"CREATE INDEX i ON $name (tenant, ts) OPTIONS (include = 'id', upkeep = 'manual')")
  }

  test("EXPLAIN starts no job and reads no part") {
    tenants("e")
    val queries = Seq(
      s"SELECT * FROM e WHERE tenant IN (${(10 to 3000 by 30).mkString(", ")})",
      "SELECT id FROM e WHERE tenant = 20",
      "SELECT * FROM e ORDER BY tenant DESC LIMIT 3",
      s"SELECT * FROM e WHERE ${(1 to 100).map(n => s"(tenant = 7 AND ts = ${n * 9})").mkString(" OR ")}"
    )
    run(queries.head)
    // A planner that read a part would find it gone, and pass the index over.
    parts("e").foreach(Files.delete)
    for (query <- queries ++ queries)
      assert(
        jobsIn(
          assert(sql(s"EXPLAIN $query").head().getString(0).contains("Index: name=i"), query)) == 0)
  }

  test("the driver, a job and the scan's own tasks find the same rows") {
    val query =
      s"SELECT * FROM $t WHERE user IN (14, 21, 399) OR (email LIKE 'Ua%' AND user < 200) OR id = 9"
    // A larger scale makes the search too costly for the driver, and then its hits too many.
    val (ran, jobs) = Seq(1, 1000, 10000000).map { scale =>
      withSettings("spark.turnout.costGates.scale" -> scale, "spark.turnout.driver.maxBytes" -> 0)(
        (same(query), jobsIn(run(query))))
    }.unzip
    assert(jobs == Seq(1, 2, 1))
    assert(ran.forall(own =>
      access(own) == Seq("by_email fetch", "by_user fetch") && own.rowsRead < 1000))
  }

  test("a run's filter spares a lookup the parts of other runs") {
    table("f")
    index("f", "CREATE INDEX i ON f (email) OPTIONS (include = 'id')")
    def lookup(id: Int) = same(s"SELECT id FROM f WHERE email = ${email(id)}")
    assert(runs("f").size == 4 && lookup(77).files == 1)
    Logs.filesIn(folderOf("f"), ".filter").foreach(Files.delete)
    assert(lookup(78).files > 1 && lookup(78).rows == Seq("78"))
  }

  test("a hot key spans parts, of which the second key picks one in each run") {
    tenants("h")
    val all = same("SELECT id FROM h WHERE tenant = 7")
    val some = same("SELECT id FROM h WHERE tenant = 7 AND ts BETWEEN 2000 AND 2010")
    assert(access(all) == Seq("i covering") && all.files >= 12 && some.files <= 6, some.plan)
    assert(same("SELECT * FROM h WHERE tenant = 7 AND ts = 74").rowsRead == 1)
  }

  test("a task makes a spoilt part again, with just its share of a hot key") {
    tenants("s")
    for (run <- runs("s"); (part, number) <- Logs.filesIn(run, ".parquet").zipWithIndex
      if number % 3 > 0)
      Files.write(part, new Array[Byte](Files.size(part).toInt))
    val ran = same("SELECT id, tenant, ts FROM s WITH (index = 'i') WHERE ts >= 0")
    assert(access(ran) == Seq("i covering"), ran.plan)
  }

  test("the table's files take the place of a run that has lost a part") {
    tenants("l")
    def read(ran: Ran) = (access(ran), ran.rowsRead)
    val query = "SELECT id FROM l WHERE tenant >= 7"
    call("indexes", "l")
    Logs.filesIn(runs("l").head, ".parquet").foreach(Files.delete)
    val (paths, rows) = read(same(query))
    assert(paths == Seq("i covering") && rows <= 4000)
    assert(same(query).lines("Index").head.endsWith("covered=6/8"))
  }

  test("VACUUM after one deleted row rewrites one run, and maintain splits an oversized one") {
    table("v", "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql("CREATE INDEX i ON v (email)")
    assert(state("v", "i").getAs[Int]("runs") == 1)
    index("v", "CALL turnout.maintain(table => 'v')")
    sql("VACUUM v")
    val before = runs("v")
    sql("DELETE FROM v WHERE id = 5", "VACUUM v")
    assert(before.size == 4 && runs("v").size == 4 && (runs("v") -- before).size == 1)
    assert(same(s"SELECT * FROM v WHERE email IN (${email(5)}, ${email(6)})").rowsRead == 1)
  }

  test("a range that includes NULL skips an index's other pages") {
    layOut(
      "n",
      "SELECT id, IF(id % 1000 = 0, NULL, id * 37 % 20000) AS k FROM range(20000)",
      "id",
      10000)
    sql("CREATE INDEX i ON n (k) OPTIONS (include = 'id')")
    val ran = same("SELECT id, k FROM n WHERE k IS NULL OR k = 15001")
    assert(access(ran) == Seq("i covering") && ran.rows.size == 21 && ran.rowsRead <= 4000)
  }

  test("many keys are collected for a wide covering index, and not for a narrow one") {
    layOut(
      "many",
      "SELECT id, id * 37 % 60000 AS k, array_join(transform(sequence(1, 4), n -> md5(concat(id, '-', n))), '') AS note FROM range(60000)",
      "id",
      30000
    )
    def create(index: String) =
      withSettings("spark.turnout.layout.fileBytes" -> "100k")(sql(s"CREATE INDEX $index"))
    def join(keys: Int, total: String) =
      s"SELECT $total FROM many WHERE k IN (SELECT id FROM range(0, $keys, 1, 1))"
    create("narrow ON many (k)")
    gated {
      assert(parts("many").size > 1)
      assert(reasons(join(2000, "count(*)"), "delimiter", "declined").contains("too many keys"))
      assert(same(join(2000, "count(*)")).rows == Seq("2000"))
      assert(access(same(join(20, "count(*)"))) == Seq("narrow covering"))
      val shuffled =
        "SELECT * FROM range(0, 2000, 1, 1) o WHERE EXISTS (SELECT 1 FROM many WHERE k = o.id)"
      assert(access(withoutBroadcast(same(shuffled))) == Seq("narrow covering"))
      create("wide ON many (k) OPTIONS (include = '*')")
      assert(access(same(join(2000, "max(note)"))) == Seq("wide covering"))
    }
  }

  test("a large cluster builds several runs at once") {
    table("w")
    withSettings("spark.sql.leafNodeDefaultParallelism" -> 32)(
      index("w", "CREATE INDEX i ON w (user)"))
    assert(runs("w").size == 4 && coverage("w", "i") == 1)
    assert(access(same("SELECT * FROM w WHERE user = 14")) == Seq("i fetch"))
  }
}
