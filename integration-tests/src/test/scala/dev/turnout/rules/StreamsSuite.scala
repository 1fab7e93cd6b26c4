package dev.turnout.rules

import java.nio.file.{Files, Path}
import java.nio.file.attribute.FileTime

import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.util.Try

import dev.turnout.notebooks.Scans
import dev.turnout.support.{Ran, Spans, TestSpark, TurnoutSuite}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.QueryExecution
import org.apache.spark.sql.functions.{broadcast, count, expr, udf}
import org.apache.spark.sql.streaming.{StreamingQuery, Trigger}
import org.scalatest.Outcome

/** A stream's micro-batches joined to a static table. */
class StreamsSuite extends TurnoutSuite {

  /** What a batch returned and reported, and the static table's files that Turnout opened. */
  private case class Batch(rows: Seq[String], progress: String, files: Seq[String])

  // Spark's other manager starts a process for each file of a checkpoint. It moved in Spark 4.1.
  override def withFixture(test: NoArgTest): Outcome = withSettings(
    "spark.sql.streaming.checkpointFileManagerClass" -> Seq("", "checkpointing.")
      .map(in =>
        s"org.apache.spark.sql.execution.streaming.${in}FileSystemBasedCheckpointFileManager")
      .find(name => Try(Class.forName(name)).isSuccess)
      .get,
    "spark.sql.shuffle.partitions" -> 2
  )(super.withFixture(test))

  /** Each file is a batch: two ids in different files, then one old and one new, then no match. */
  private lazy val events: Path = {
    val folder = TestSpark.newDirectory()
    for ((ids, batch) <- Seq(Seq("7", "1500"), Seq("7", "300"), Seq("-1", "null")).zipWithIndex) {
      val lines = ids.map(id => s"""{"id": $id, "at": ${2 * batch}, "n": "x"}""")
      val file = Files.write(folder.resolve(s"$batch.json"), lines.asJava)
      Files.setLastModifiedTime(file, FileTime.fromMillis(1000L * batch))
    }
    folder
  }
  private def read(files: String, more: String = ""): DataFrame = spark.readStream
    .schema("id BIGINT, at TIMESTAMP" + more)
    .option("maxFilesPerTrigger", 1)
    .option("pathGlobFilter", files)
    .json(events.toString)
  private def source: DataFrame = read("*")
  private def first: DataFrame = read("0.json")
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
    assert(sameBatches(spans.join(broadcast(read("[02].json")), "id")) == pruned.tail)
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
      assert(batches(stream, mode).head.files.forall(_ == "10/10"))
    whole(first.select(shifted(expr("id")).as("id")).join(spans, Seq("id"), "left"))
    whole(first.groupBy("id").count().join(spans, Seq("id"), "left"), "complete")
    whole(first.join(broadcast(spans), "id"))
    withoutBroadcast {
      whole(spans.join(first.dropDuplicates("id"), "id"))
      whole(first.join(spans.hint("shuffle_replicate_nl"), "id"))
    }
  }

  test("records that are corrupt in a column other than the key find their matches") {
    val corrupt = read("0.json", ", n INT, _corrupt_record STRING")
      .where("_corrupt_record IS NOT NULL")
      .join(spans, Seq("id"), "left")
    assert(
      batches(corrupt.select("id", "n", "ms")).head.rows == Seq(
        "1500 | NULL | 500",
        "7 | NULL | 433"))
  }

  test("a Delta source prunes, and a Delta sink gets stock's rows") {
    val query = spark.readStream
      .table(Spans.alerts)
      .join(spark.table(Spans.byTrace), Seq("trace_id"), "left")
      .selectExpr("trace_id", "ms", "current_timestamp() AS seen")
      .writeStream
      .option("checkpointLocation", TestSpark.newDirectory().toString)
      .trigger(Trigger.AvailableNow())
      .toTable("enriched")
    query.awaitTermination()
    assert(query.recentProgress.map(_.numInputRows).toSeq == Seq(5))
    assert(StreamsSuite.files(query) == Seq("2/10"))
    val joined = s"${Spans.alerts} LEFT JOIN ${Spans.byTrace} USING (trace_id)"
    assert(
      run("SELECT trace_id, ms FROM enriched").rows ==
        twin.run(s"SELECT trace_id, ms FROM $joined").rows)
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
      // The source waits for the keys of both joins.
      val twice = rate.join(spans, "id").join(spans.toDF("id", "again"), Seq("id"), "left")
      assert(once(twice)(identity)._1 == Seq("1/10", "1/10"))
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
