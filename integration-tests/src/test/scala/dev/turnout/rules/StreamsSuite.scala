package dev.turnout.rules

import java.nio.file.Path

import scala.collection.mutable
import scala.jdk.CollectionConverters._

import dev.turnout.notebooks.Scans
import dev.turnout.support.{Ran, Spans, TestSpark, TurnoutSuite}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.QueryExecution
import org.apache.spark.sql.functions.{broadcast, count, expr, udf}
import org.apache.spark.sql.streaming.{StreamingQuery, Trigger}

/** A stream's micro-batches joined to a static table. */
class StreamsSuite extends TurnoutSuite {

  /** What a batch returned and reported, and the static table's files that Turnout opened. */
  private case class Batch(rows: Seq[String], progress: String, files: Seq[String])

  /** Each file is a batch: two ids in different files, then one old and one new, then no match. */
  private lazy val events: String = {
    val rows = "VALUES (0, 7), (1, 1500), (2, 7), (3, 300), (4, -1), (5, NULL) t(n, id)"
    layOut("events", s"SELECT bigint(id), timestamp_seconds(n) AS at FROM $rows", "at", 6)
    for (batch <- 0 to 2)
      sql(
        s"${if (batch == 0) "CREATE TABLE batches USING delta AS" else "INSERT INTO batches"} SELECT /*+ COALESCE(1) */ * FROM events WHERE unix_seconds(at) DIV 2 = $batch")
    "batches"
  }
  private def source: DataFrame =
    spark.readStream.option("startingVersion", 0).option("maxFilesPerTrigger", 1).table(events)
  private def spans: DataFrame = spark.table(Spans.byTime).select("id", "ms")

  /** Runs a stream to the end of its input, or until `stopAt` batches are done. */
  private def batches(
      stream: DataFrame,
      mode: String = "append",
      checkpoint: Path = TestSpark.newDirectory(),
      stopAt: Long = -1,
      after: Long => Any = _ => ()): Seq[Batch] = {
    val name = checkpoint.getFileName.toString
    val seen = mutable.Buffer.empty[(Seq[String], Seq[String])]
    def running: StreamingQuery = spark.streams.active.find(_.name == name).get
    val query = stream.writeStream
      .queryName(name)
      .outputMode(mode)
      .option("checkpointLocation", checkpoint.toString)
      .trigger(Trigger.AvailableNow())
      .foreachBatch { (batch: DataFrame, id: Long) =>
        require(id != stopAt, "stopped")
        val rows = new Ran(batch).rows
        seen += rows -> StreamsSuite.files(running)
        after(id): Unit
      }
      .start()
    if (stopAt < 0) query.awaitTermination() else failsWith("stopped")(query.awaitTermination())
    seen.toSeq.zip(query.recentProgress).map { case ((rows, files), p) =>
      val state = p.stateOperators.map(s => (s.numRowsTotal, s.numRowsUpdated)).toSeq
      Batch(rows, s"${p.numInputRows} ${p.eventTime} ${p.observedMetrics} $state", files)
    }
  }

  /** Checks a stream against stock's, and returns the files of each of its batches. */
  private def sameBatches(stream: => DataFrame, mode: String = "append"): Seq[Seq[String]] = {
    val (ours, theirs) = (batches(stream, mode), stock(batches(stream, mode)))
    assert(ours.map(_.copy(files = Nil)) == theirs && theirs.exists(_.rows.nonEmpty))
    ours.map(_.files)
  }

  private val pruned = Seq(Seq("2/10"), Seq("2/10"), Seq("0/10"))

  test("each batch's keys prune, and its progress, watermark and observed metrics are stock's") {
    def observed = source.withWatermark("at", "1 second").observe("seen", count("*"))
    assert(scaled(10000)(withoutBroadcast(sameBatches(observed.join(spans, "id")))) == pruned)
  }

  test("keys are read from below a UDF and a stateful operator, and a broadcast batch has them") {
    val kept = udf((id: java.lang.Long) => id != 300L)
    def distinct = source.where(kept(expr("id"))).dropDuplicates("id")
    assert(withoutBroadcast(sameBatches(distinct.join(spans, "id"))) == pruned)
    assert(sameBatches(spans.join(broadcast(source), "id")) == pruned)
  }

  test("a stateful query's checkpoint passes between Turnout and stock") {
    def totals = source.join(spans, Seq("id"), "left").groupBy("id").agg(expr("sum(ms)"))
    val checkpoint = TestSpark.newDirectory()
    val mixed = batches(totals, "complete", checkpoint, stopAt = 1) ++
      stock(batches(totals, "complete", checkpoint, stopAt = 2)) ++
      batches(totals, "complete", checkpoint)
    assert(mixed.map(_.files) == Seq(Seq("2/10"), Nil, Seq("0/10")))
    assert(mixed.last.rows == Seq("-1 | NULL", "1500 | 500", "300 | 700", "7 | 866", "NULL | NULL"))
  }

  test("each batch reads the static table's latest version, through its index") {
    layOut("names", "SELECT id * 37 % 2000 AS id, 'old' AS name FROM range(2000)", "hash(id)", 200)
    sql("CREATE INDEX by_id ON names (id)")
    val found = batches(
      source.join(spark.table("names"), Seq("id"), "left").select("id", "name"),
      after = batch => if (batch == 1) spark.sql("INSERT INTO names VALUES (-1, 'new')"))
    assert(found.last.rows == Seq("-1 | new", "NULL | NULL"))
    assert(found.head.rows.size == 2 && found.head.files.forall(Set("1/10", "2/10")))
    assert(found.head.files.nonEmpty)
  }

  test("it declines where a key may not be in the batch, or the join might not read all of it") {
    val shifted = udf((id: Long) => id + 1)
    def whole(stream: DataFrame, mode: String = "append") =
      assert(batches(stream, mode, stopAt = 1).head.files.forall(_ == "10/10"))
    whole(source.select(shifted(expr("id")).as("id")).join(spans, Seq("id"), "left"))
    whole(source.groupBy("id").count().join(spans, Seq("id"), "left"), "complete")
    whole(source.join(broadcast(spans), "id"))
    withoutBroadcast(whole(spans.join(source.dropDuplicates("id"), "id")))
  }

  test("a Delta sink gets stock's rows") {
    val query = source
      .join(spans, Seq("id"), "left")
      .selectExpr("id", "ms", "current_timestamp() AS seen")
      .writeStream
      .option("checkpointLocation", TestSpark.newDirectory().toString)
      .trigger(Trigger.AvailableNow())
      .toTable("enriched")
    query.awaitTermination()
    assert(query.recentProgress.map(_.numInputRows).toSeq == Seq(2, 2, 2))
    assert(StreamsSuite.files(query) == Seq("0/10"))
    assert(
      run("SELECT id, ms FROM enriched").rows ==
        twin.run(s"SELECT id, ms FROM events LEFT JOIN ${Spans.byTime} USING (id)").rows)
  }

  test("a batch of unknown size prunes, in the stream and in foreachBatch, and counts once") {
    def rate = spark.readStream
      .format("rate-micro-batch")
      .option("rowsPerBatch", 3)
      .option("numPartitions", 2)
      .load()
      .selectExpr("value AS id")
    val table = Spans.byTime
    def once(stream: DataFrame)(work: DataFrame => DataFrame) = {
      var ran = Option.empty[Ran]
      val query = stream.writeStream
        .trigger(Trigger.AvailableNow())
        .foreachBatch((batch: DataFrame, _: Long) => ran = Some(new Ran(work(batch))))
        .start()
      query.awaitTermination()
      assert(query.recentProgress.map(_.numInputRows).toSeq == Seq(3) && ran.get.rows.size == 3)
      StreamsSuite.files(query) -> ran.get.files
    }
    scaled(10000)(withoutBroadcast {
      assert(once(rate.join(spans, "id"))(identity)._1 == Seq("1/10"))
      assert(once(rate)(batch => batch.join(batch.sparkSession.table(table), "id"))._2 == 1)
    })
  }
}

object StreamsSuite {

  /** The files that each of Turnout's scans opened in a stream's latest batch. */
  private def files(query: StreamingQuery): Seq[String] = {
    // The classes on the way to the plan are in other packages in Spark 4.0.
    val plan = Seq("streamingQuery", "lastExecution")
      .foldLeft[AnyRef](query) { (owner, name) =>
        owner.getClass.getMethods.find(_.getName == name).fold(owner)(_.invoke(owner))
      }
      .asInstanceOf[QueryExecution]
      .executedPlan
    val files = """files=(\d+/\d+)""".r
    Scans.lines(plan).asScala.toSeq.flatMap(files.findFirstMatchIn(_)).map(_.group(1))
  }
}
