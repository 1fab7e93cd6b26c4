package dev.turnout.security

import org.apache.spark.sql.classic.SparkSession

import io.delta.bundled.BundledRule

import dev.turnout.managed.ManagedSuite
import dev.turnout.catalyst.Extensions
import dev.turnout.support.TestSpark

/** Turnout beside an authorization extension, whose policies are settings of the session. */
abstract class AuthorizationSuite(guardFirst: Boolean) extends ManagedSuite {
  override protected def parent: SparkSession = TestSpark.newGuardedSession(guardFirst)

  /** A managed proxy whose primary has an index, and an external one over the same tables. */
  protected lazy val p: String = {
    managed("p")
    sql(
      "CREATE INDEX by_v ON p_main (v) OPTIONS (include = '*')",
      "CREATE TABLE twin USING delta AS SELECT * FROM p_main",
      "CREATE TABLE outer_p USING proxy OPTIONS (targets = 'p_main, twin')"
    )
    "p"
  }

  protected def under[T](policies: (String, String)*)(body: => T): T = {
    assert(p.nonEmpty)
    withSettings(policies.map { case (key, value) => s"warden.$key" -> value }: _*)(body)
  }

  protected def denied(statements: String*): Unit =
    statements.foreach(refused(_, "Permission denied"))

  private val routes = Seq(
    "p",
    "p WITH (target = 'p_by_c')",
    "p WITH (index = 'by_v')",
    "outer_p",
    "outer_p WITH (target = 'twin')")

  test("a proxy grants nothing, however it is routed") {
    under("deny.p_main" -> "select") {
      denied(routes.map(route => s"SELECT * FROM $route WHERE c = 'c1' AND v = 1"): _*)
      denied(
        "SELECT * FROM p",
        "CREATE VIEW mine AS SELECT k FROM p",
        "SELECT count(*) FROM p",
        "SELECT (SELECT max(k) FROM p)",
        "INSERT INTO twin SELECT * FROM p",
        "SELECT * FROM p_by_c",
        "CREATE TABLE mine USING proxy OPTIONS (targets = 'p_by_c')",
        "CREATE TABLE mine USING proxy OPTIONS (targets = 'twin, p_main')"
      )
      def temporary(targets: String) = spark.read.format("proxy").option("targets", targets)
      failsWith("Permission denied")(temporary("p_main").load().collect())
      failsWith("may not read")(
        temporary("twin, p_main").option("target", "p_main").load().collect())
      withSettings("spark.sql.optimizer.excludedRules" -> "dev.turnout.ResolveTables")(
        denied("SELECT * FROM p"))
    }
    under("deny.p" -> "select")(denied("SELECT * FROM p"))
  }

  test("a grant on some columns, or on a view, holds through a proxy") {
    under("deny.p_main.v" -> "select") {
      assert(run("SELECT k FROM p WHERE c = 'c1'").route("target") == Seq("p_by_c"))
      denied("SELECT v FROM p", "SELECT k FROM p WHERE v = 1")
    }
    sql(
      "CREATE VIEW shown AS SELECT k FROM p WHERE c = 'c1'",
      "CREATE TABLE taken (k BIGINT) USING delta")
    val expected = run("SELECT k FROM p_main WHERE c = 'c1'").rows
    under("deny.p_main" -> "select") {
      assert(run("SELECT * FROM shown").rows == expected)
      sql("INSERT INTO taken SELECT * FROM shown")
      assert(run("SELECT * FROM taken").rows == expected)
      denied(
        "SELECT * FROM shown JOIN p USING (k)",
        "INSERT INTO taken SELECT k FROM shown JOIN p USING (k)")
    }
  }

  test("row filters and masks hold on every route, and under statistics and indexes") {
    val queries = Seq(
      "SELECT * FROM %s WHERE c = 'c1'",
      "SELECT count(*), min(k), max(k) FROM %s",
      "SELECT * FROM %s WHERE v IN ('1', '10')",
      "SELECT k FROM twin WHERE k IN (SELECT k FROM %s WHERE v = '20')"
    )
    under(
      "filter.p_main" -> "c < 'c2'",
      "mask.p_main.k" -> "k % 100",
      "mask.p_main.v" -> "concat(v, '0')") {
      val stocks = stock(queries.map(query => run(query.format("p_main")).rows))
      assert(stocks.forall(_.nonEmpty) && stocks.head.forall(_.endsWith("0")))
      for (table <- Seq("p_main", "p"))
        assert(queries.map(query => run(query.format(table)).rows) == stocks, table)
      for (route <- routes.tail)
        assert(run(queries(2).format(route)).rows == stocks(2), route)
      assert(run(queries.head.format("p")).route("target") == Seq("p_by_c"))
      // Each step of a DataFrame is analysed again.
      spark.table("p").where("c = 'c1'").select("*").createOrReplaceTempView("kept")
      assert(run("SELECT * FROM kept").rows == stocks.head)
      refusedAs("RESTRICTED", "SELECT * FROM p_by_c")
    }
  }

  test("a reader cannot write, build or drop") {
    under("deny.p_main" -> "update, alter, vacuum") {
      for (table <- Seq("p_main", "p"))
        denied(
          s"DELETE FROM $table WHERE k = 1",
          s"DELETE FROM $table WHERE k IN (SELECT 1)",
          s"UPDATE $table t SET v = -1 WHERE t.k IN (SELECT 2)",
          s"MERGE INTO $table t USING twin s ON t.k = s.k WHEN MATCHED THEN DELETE",
          s"INSERT INTO $table VALUES (1, 'c', 1)",
          s"ALTER TABLE $table ADD COLUMN more INT",
          s"CREATE INDEX mine ON $table (k)",
          s"DROP INDEX by_v ON $table",
          s"CALL turnout.add_index('$table', 'mine', 'k')",
          s"CALL turnout.maintain('$table')",
          s"VACUUM $table"
        )
      denied(
        Seq(
          "sync('p')",
          "recluster('p')",
          "vacuum('p')",
          "add_layout('p', 'mine', 'v')",
          "remove_layout('p', 'p_by_c')").map("CALL turnout." + _): _*)
      denied("CREATE TABLE mine USING proxy OPTIONS (targets = 'p_main, twin', sync = 'deferred')")
    }
    under("deny.twin" -> "select")(denied("DELETE FROM p_main WHERE k IN (SELECT k FROM twin)"))
    assert(version("p") == 0)
  }
}

class GuardLastSuite extends AuthorizationSuite(guardFirst = false)

/** Also has the tests in which the order of the extensions plays no part. */
class GuardFirstSuite extends AuthorizationSuite(guardFirst = true) {
  test("a session with no other extension is never asked") {
    assert(Extensions.hasOthers(spark) && !Extensions.hasOthers(TestSpark.base))
    val bundling = TestSpark.base.newSession()
    bundling.experimental.extraOptimizations = Seq(BundledRule)
    assert(!Extensions.hasOthers(bundling))
  }

  test("EXPLAIN searches no index for a user who may not see every row") {
    def plans = Seq("p_main", "p", "p_main WITH (index = 'by_v')", "p WITH (index = 'by_v')")
      .map(table => sql(s"EXPLAIN SELECT * FROM $table WHERE v = 1").head().getString(0))
    under()(plans.foreach(plan => assert(plan.contains("by_v"), plan)))
    under("filter.p_main" -> "k < 9") {
      plans.foreach(plan => assert(plan.contains("Scan") && !plan.contains("by_v"), plan))
    }
  }

  test("each right that a procedure uses is asked for") {
    under("deny.p_main" -> "vacuum")(denied("CALL turnout.vacuum('p')"))
    under("deny.p_main" -> "select")(denied("CREATE INDEX mine ON p_main (k)"))
    under("deny.mine" -> "create")(denied("CALL turnout.add_layout('p', 'mine', 'v')"))
    under("deny.p_by_c" -> "drop")(denied("CALL turnout.remove_layout('p', 'p_by_c', true)"))
  }

  test("the procedures that look show nothing that the user could not read") {
    val ofValues = Seq(
      "verify('p')",
      "advise('p')",
      "explain('SELECT k FROM p WHERE v = 1')",
      "explain('SELECT count(*) FROM p_main')",
      "explain('DELETE FROM other WHERE k IN (SELECT k FROM p_main)')"
    ).map("CALL turnout." + _)
    def advised = run("CALL turnout.advise(query => 'SELECT * FROM twin WHERE k % 100 = 1')").rows
    sql("CREATE TABLE other (k INT) USING delta")
    under()(ofValues.foreach(run))
    assert(advised.nonEmpty)
    under("deny.p_main" -> "select") {
      denied(
        ofValues ++ Seq("indexes('p')", "layouts('p')", "layouts('outer_p')").map(
          "CALL turnout." + _): _*)
      assert(run("CALL turnout.proxies()").rows.forall(!_.contains("p_main")))
    }
    under("filter.p_main" -> "k < 9", "mask.twin.c" -> "'x'") {
      ofValues.foreach(refusedAs("RESTRICTED", _))
      assert(advised.isEmpty && call("indexes", "p").size == 1)
    }
  }

  test("a restricted user can neither copy a table nor make its layout stand alone") {
    for (policy <- Seq("filter.p_main" -> "k < 9", "mask.p_main.c" -> "'x'")) under(policy) {
      refusedAs("RESTRICTED", "CALL turnout.add_layout('p', 'mine', 'v')")
      refusedAs("RESTRICTED", "ALTER TABLE p SET TBLPROPERTIES (default = 'p_by_c')")
    }
  }

  test("a DataFrame does not keep the policies of a former default target") {
    under("filter.p_main" -> "k < 9") {
      sql("CREATE TABLE moving USING proxy OPTIONS (targets = 'twin')")
      val early = spark.table("moving").select("k")
      sql("ALTER TABLE moving SET TBLPROPERTIES (targets = 'p_main')")
      failsWith("a row filter or a mask applies")(early.collect())
    }
  }

  test("a restricted writer's sync and upkeep copy every stored value, or nothing") {
    managed("w")
    sql("CREATE INDEX by_v ON w (v) OPTIONS (include = '*')")
    under(
      "filter.w_main" -> "k < 9",
      "mask.w_main.c" -> "'x'",
      "deny.w_by_c" -> "select, update, alter") {
      sql("INSERT INTO w VALUES (500, 'new', 77)", "CALL turnout.maintain('w')")
    }
    checkCurrent("w")
    under("deny.path" -> "w_main")(sql("INSERT INTO w VALUES (501, 'new', 77)"))
    assert(layout("w", "w_by_c").getAs[Long]("versions_behind") == 1 && checkRoutes("w") == 2)
    assert(
      run("SELECT k, c FROM w WITH (index = 'by_v') WHERE v = 77").rows == Seq(
        "500 | new",
        "501 | new"))
    under("filter.twin" -> "k = 3")(
      assert(run("DELETE FROM w WHERE k IN (SELECT k FROM twin)").rows == Seq("2")))
    checkCurrent("w")
  }
}
