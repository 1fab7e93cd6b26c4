package dev.turnout.managed

import java.nio.file.Files

import dev.turnout.support.TestSpark
import org.apache.spark.sql.execution.SortExec

class LayoutsSuite extends ManagedSuite {
  private lazy val big: String = {
    layOut(
      "big_main",
      "SELECT id, md5(string(id DIV 10)) AS t, timestamp_seconds(id * 7919 % 60000 * 60) AS ts FROM range(60000)",
      "id",
      30000)
    sql("CREATE TABLE big USING proxy OPTIONS (targets = 'big_main', sync = ' Deferred')")
    withSettings("spark.turnout.layout.fileBytes" -> "300k")(
      call("add_layout", "big", "name => 'big_by_t'", "sorted_by => ' T, ts '"))
    "big"
  }
  private def window = s"SELECT id, row_number() OVER (PARTITION BY t ORDER BY ts) FROM $big"
  private def sorts(query: String) = {
    val ran = same(query)
    assert(ran.shuffles == 0, ran.plan)
    ran.operators.count(_.isInstanceOf[SortExec])
  }

  test("a lookup on a sorted layout reads a page or two") {
    val ran = same(s"SELECT t FROM $big WHERE t = md5('77')")
    assert(ran.route("target") == Seq("big_by_t") && ran.files == 1 && ran.rowsRead <= 4000)
  }

  test("a layout's timestamps skip pages, though the session writes INT96") {
    call("add_layout", big, "name => 'big_by_ts'", "sorted_by => 'ts'")
    val hour = same(s"SELECT t FROM $big WHERE date_trunc('hour', ts) = '1970-01-09 03:00'")
    assert(hour.rowsRead <= 4000 && hour.rows.size == 60, hour.plan)
    assert(spark.conf.get("spark.sql.parquet.outputTimestampType") == "INT96")
    call("remove_layout", big, "name => 'big_by_ts'")
  }

  test("order is used where it is proved: across runs, but not after something else rewrote") {
    withAndWithoutAqe(assert(sorts(window) == 0))
    assert(sorts(s"SELECT t, max(string(id)) FROM $big GROUP BY t") == 0)
    for (run <- 1 to 2) {
      sql(
        s"INSERT INTO $big SELECT -id, IF(id % 9 = 0, NULL, md5(string(id * 3))), timestamp_micros(id + 1000 * $run) FROM range(1, 900, 1, 1)")
      if (run == 1) assert(sorts(window) == 1, "a tail is not sorted")
      assert(sync(big) == "appended")
    }
    withSettings("spark.sql.parquet.columnarReaderBatchSize" -> 100)(assert(sorts(window) == 0))

    val merged = call("recluster", big, "max_bytes => 150000").head
    assert(merged.getAs[Int]("files_removed") == 2 && merged.getAs[Int]("files_added") == 1)
    withSettings("spark.turnout.layout.fileBytes" -> "300k")(call("recluster", big))
    assert(layout(big, "big_by_t").getAs[Double]("overlap") == 0)
    assert(call("recluster", big).head.getString(1) == "nothing" && sorts(window) == 0)

    sql("OPTIMIZE big_by_t")
    assert(layout(big, "big_by_t").getAs[Boolean]("can_serve") && sorts(window) == 1)
  }

  test("a join reads more of sorted layouts to save shuffling every row, but not to save a few") {
    layOut(
      "wide_main",
      "SELECT id, md5(string(id)) AS t FROM range(300000)",
      "id",
      30000,
      "CLUSTER BY (id)")
    sql("CREATE TABLE wide USING proxy OPTIONS (targets = 'wide_main', sync = 'deferred')")
    call("add_layout", "wide", "name => 'wide_by_t'", "sorted_by => 't'")
    def targets(more: String) = {
      val side = s"(SELECT * FROM wide WHERE id < 200000 $more)"
      gated(withoutBroadcast(same(s"SELECT sum(a.id) FROM $side a JOIN $side b USING (t)")))
        .route("target")
        .distinct
    }
    assert(targets("") == Seq("wide_by_t") && targets("AND id % 99 = 0") == Seq("wide_main"))
  }

  test("expression keys and partitions, at a location, and removal") {
    val directory = TestSpark.newDirectory().resolve("it's here")
    val location = s"""location => "$directory""""
    managed("p", select = "*, timestamp_seconds(k * 9000) AS ts")
    call(
      "add_layout",
      "p",
      "name => 'p_by_day'",
      "sorted_by => 'to_date(ts), c'",
      location,
      "partitioned_by => 'V'")
    assert(layout("p", "p_by_day").getAs[String]("keys") == "v, to_date(ts), c")
    sql("DELETE FROM p WHERE v = 3 OR k = 7")
    assert(checkRoutes("p") == 3 && call("verify", "p").forall(_.getAs[Boolean]("matches")))

    call("remove_layout", "p", "name => 'P_BY_C'")
    assert(run("SELECT * FROM p_by_c").rows == run("SELECT * FROM p").rows)
    call("remove_layout", "p", "name => 'p_by_day'", "drop_data => true")
    assert(!Files.exists(directory) && call("layouts", "p").size == 1)
    assert(
      call("add_layout", "p", "name => 'p_by_c'", "sorted_by => 'c, k'").head.getString(
        1) == "nothing")
  }

  test("a layout that cannot be built leaves nothing behind") {
    managed("q")
    def add(keys: String, more: String = "", name: String = "other") =
      s"""CALL turnout.add_layout(table => 'q', name => '$name', sorted_by => "$keys"$more)"""
    for (keys <- Seq("nope", "rand()", "max(k)", "map(k, v)", "1"))
      refused(add(keys), "Cannot sort by")
    refused(add("k", ", partitioned_by => 'c'"), "cannot store as a partition value")
    val primary = sql("DESCRIBE DETAIL q_main").head().getAs[String]("location")
    refused(add("k", s", location => '$primary/inside'"), "overlaps")
    assert(!spark.catalog.tableExists("other") && call("layouts", "q").size == 2)

    refused(add("k", name = "q_by_c"), "already a target")
    sql("CREATE TABLE other USING delta AS SELECT * FROM q")
    refused(add("k"), "already exists")
    refused("CALL turnout.remove_layout(table => 'q', name => 'q_main')", "default target")
    assert(run("SELECT * FROM other").rows.size == 400)
  }

  test("a timestamp in a repeated hour is refused as a partition value, and CHAR is copied") {
    sql(
      "CREATE TABLE t_main (ch CHAR(3), ts TIMESTAMP) USING delta",
      "INSERT INTO t_main VALUES ('a', TIMESTAMP '2024-11-03 06:30:00Z')",
      "CREATE TABLE t USING proxy OPTIONS (targets = 't_main', sync = 'immediate')"
    )
    val add =
      "CALL turnout.add_layout(table => 't', name => 't_by_c', sorted_by => 'ch', partitioned_by => 'ts')"
    withSettings("spark.sql.session.timeZone" -> "America/New_York")(refused(add, "Column ts"))
    sql(add, "UPDATE t SET ch = 'b'")
    checkCurrent("t")
    assert(
      run("SELECT ch, unix_seconds(ts) FROM t WITH (target = 't_by_c') WHERE ch = 'b'").rows == Seq(
        "b   | 1730615400"))
  }

  test("switching to managed verifies the targets, and switching back syncs them") {
    layOut("e_main", rows(0, 40), "k", 20)
    layOut("e_by_c", rows(0, 39), "c", 20, "CLUSTER BY (c)")
    sql("CREATE TABLE e USING proxy OPTIONS (targets = 'e_main, e_by_c')")
    refused(
      "CALL turnout.add_layout(table => 'e', name => 'x', sorted_by => 'v')",
      "SET TBLPROPERTIES (sync = 'immediate')")
    val switch = "ALTER TABLE e SET TBLPROPERTIES (sync = 'deferred')"
    refused(switch, "e_by_c has 39 rows and e_main has 40")
    sql(s"INSERT INTO e_by_c ${rows(39, 40)}", switch, "UPDATE e SET v = -1 WHERE k = 3")
    refused("ALTER TABLE e ALTER COLUMN v TYPE BIGINT", "e_by_c", "delta.enableTypeWidening")
    sql("ALTER TABLE e SET TBLPROPERTIES (sync = 'external')")
    assert(run("SELECT * FROM e_by_c").rows == run("SELECT * FROM e_main").rows)
  }

  test("vacuum erases deleted rows from every target, under Delta's retention check") {
    managed("v", "deferred", "TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql("DELETE FROM v WHERE k = 5")
    refused("CALL turnout.vacuum(table => 'v', retain_hours => 0)", "retention")
    withSettings(
      "spark.databricks.delta.retentionDurationCheck.enabled" -> false,
      "spark.sql.sources.parallelPartitionDiscovery.parallelism" -> 2)(
      call("vacuum", "v", "retain_hours => 0"))
    for (target <- Seq("v_main", "v_by_c")) {
      val location = sql(s"DESCRIBE DETAIL $target").head().getAs[String]("location")
      val stored = spark.read.parquet(s"$location/*.parquet")
      assert(stored.count() == 398 && stored.where("k = 5").isEmpty)
    }
    checkCurrent("v")
    assert(call("verify", "v").map(_.getAs[Boolean]("matches")) == Seq(true, true))
  }
}
