package dev.turnout.log

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._
import scala.jdk.OptionConverters._
import scala.util.Random

import org.apache.hadoop.fs.{Path => HadoopPath}
import org.apache.spark.sql.delta.{DeltaLog, Snapshot}
import org.apache.spark.sql.delta.actions._
import org.apache.spark.sql.delta.util.FileNames
import org.apache.spark.sql.types.StructType

import dev.turnout.delta.{DataFile, DeltaSnapshot, History}
import dev.turnout.support.{Logs, TestSpark, TurnoutSuite}

/** The driver's reading of a log, beside Delta's own state reconstruction. */
class DriverLogSuite extends TurnoutSuite {

  /** A log with no checksums and no data files. Its random commits often meet the same paths. */
  private class Log(properties: (String, String)*) {
    val folder: Path = TestSpark.newDirectory()
    val entries: Path = Files.createDirectory(folder.resolve("_delta_log"))
    private val random = new Random(TestSpark.seed + properties.hashCode)
    private var written = Vector.empty[Seq[String]]

    private val read =
      Seq("deletionVectors", "v2Checkpoint", "timestampNtz").map("\"" + _ + "\"").mkString(",")
    commit(
      s"""{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[$read],""" +
        s""""writerFeatures":[$read,"domainMetadata","clustering"]}}""",
      Metadata(
        id = folder.getFileName.toString,
        schemaString = StructType
          .fromDDL("k BIGINT, ts TIMESTAMP, local TIMESTAMP_NTZ, s STRUCT<d: DECIMAL(20, 2)>")
          .json,
        configuration = properties.toMap
      ).json,
      clustering("k")
    )

    def clustering(column: String): String =
      DomainMetadata("delta.clustering", s"""{"clusteringColumns":[["$column"]]}""", false).json

    def commit(lines: String*): Unit = {
      Files.write(entries.resolve("%020d.json".format(written.size)), lines.asJava)
      written :+= lines
    }

    def add(path: String): AddFile = {
      val k = random.nextInt(60)
      val time = s"2025-03-01T10:00:${10 + k / 2}.123"
      val bounds = s"""{"k":$k,"ts":"${time}Z","local":"$time","s":{"d":$k.25}}"""
      AddFile(
        path,
        Seq(Map.empty[String, String], Map("p" -> "é"), Map("p" -> null))(k % 3),
        size = 1L + k,
        modificationTime = 1000L * k,
        dataChange = true,
        stats =
          if (k < 6) null else s"""{"numRecords":9,"minValues":$bounds,"maxValues":$bounds}""",
        tags = if (k % 4 == 0) Map("t" -> s"$k") else null
      )
    }

    def randomCommits(count: Int): Unit = for (_ <- 1 to count) {
      val files = for {
        n <- 0 until 12
        vector <- Seq(None, Some(1), Some(40)) if random.nextInt(3) == 0
      } yield {
        // The spellings of one file differ from commit to commit.
        val spellings =
          Seq(Seq(s"f$n", s"./f$n"), Seq(s"a%20b/f$n"), Seq(s"/other/f$n", s"file:///other/f$n"))(
            n % 3)
        val file = add(spellings(random.nextInt(spellings.size))).copy(deletionVector =
          vector.map(at => DeletionVectorDescriptor("p", s"file:/v$n", Some(at), 30, 2)).orNull)
        if (random.nextInt(3) == 0) file.remove.json else file.json
      }
      val transaction = SetTransaction(s"app${random.nextInt(4)}", random.nextInt(9).toLong, None)
      commit(files :+ transaction.json: _*)
    }

    def compact(first: Int, last: Int): Unit = Files.write(
      entries.resolve("%020d.%020d.compacted.json".format(first, last)),
      written.slice(first, last + 1).flatten.asJava): Unit

    def checkpoint(settings: (String, Any)*): Unit =
      withSettings(settings.map { case (key, value) =>
        s"spark.databricks.delta.$key" -> value
      }: _*) {
        val snapshot = open().snapshot
        snapshot.deltaLog.checkpoint(snapshot)
      }

    def open(): DeltaSnapshot = {
      val path = new HadoopPath(folder.toUri)
      DeltaLog.invalidateCache(spark, path)
      new DeltaSnapshot(DeltaLog.forTable(spark, path).unsafeVolatileSnapshot, None)
    }

    def names: String = Logs.filesIn(entries, "").map(entries.relativize).mkString(" ")
  }

  private def described(files: Seq[AddFile]): Seq[String] = files
    .map(new DataFile(_))
    .map(f =>
      Seq[Any](f.path, f.partitionValues, f.bytes, f.modified, f.stats, f.tags, f.deletedRows))
    .map(_.toString)
    .sorted

  private def onDriver(table: DeltaSnapshot): Option[Seq[String]] = table.log
    .summarizeOnDriver((files: java.util.Iterator[DataFile]) => files.asScala.map(_.action).toList)
    .toScala
    .map(described)

  private def byDelta(snapshot: Snapshot): Seq[String] = described(
    snapshot.allFiles.collect().toSeq)

  private def agrees(table: DeltaSnapshot, clustering: String*): Unit = {
    var files = Option.empty[Seq[String]]
    assert(jobsIn {
      files = onDriver(table)
      assert(History.of(table).clustering.asScala.flatMap(_.physicalName) == clustering)
      (table.fileCount, table.bytes, table.log.transactions)
    } == 0)
    assert(!table.log.isReconstructed)
    val state = table.snapshot.stateDS.collect().toSeq
    val adds = state.flatMap(action => Option(action.add))
    assert(adds.nonEmpty && files.get == described(adds))
    assert((table.fileCount, table.bytes) == ((adds.size.toLong, adds.map(_.size).sum)))
    assert(
      table.log.transactions.asScala ==
        state.flatMap(action => Option(action.txn)).map(txn => txn.appId -> txn.version).toMap)
  }

  private val v2 = Seq("delta.checkpointPolicy" -> "v2")
  private val parts = "checkpoint.partSize" -> 10
  private val format = "checkpointV2.topLevelFileFormat"
  private val structOnly = Seq(
    "delta.checkpoint.writeStatsAsJson" -> "false",
    "delta.checkpoint.writeStatsAsStruct" -> "true")

  for ((shape, properties, settings, written) <- Seq(
      ("one file", Nil, Nil, """4\.checkpoint\.parquet"""),
      ("several parts", Nil, Seq(parts), """4\.checkpoint\.0+2\.\d+\.parquet"""),
      (
        "JSON with sidecars",
        v2,
        Seq(parts, format -> "json"),
        """checkpoint\.\S+\.json.*_sidecars/"""),
      (
        "Parquet with sidecars",
        v2,
        Seq(parts, format -> "parquet"),
        """4\.checkpoint\.\S{36}\.parquet"""),
      ("statistics as a struct", structOnly, Nil, """4\.checkpoint\.parquet""")
    )) test(s"the driver finds Delta's files from a checkpoint in $shape") {
    for (round <- 1 to TestSpark.campaign) {
      val log = new Log(properties :+ ("round" -> s"$shape $round"): _*)
      log.randomCommits(4)
      log.checkpoint(settings: _*)
      assert(written.r.findFirstIn(log.names).nonEmpty, log.names)
      log.randomCommits(2)
      withSettings(
        "spark.sql.session.timeZone" -> "Asia/Kolkata",
        "spark.sql.parquet.inferTimestampNTZ.enabled" -> false)(agrees(log.open(), "k"))
    }
  }

  test("the driver finds Delta's files from commits, some of them compacted") {
    val log = new Log
    log.randomCommits(3)
    log.commit(log.clustering("ts"))
    log.randomCommits(3)
    log.compact(2, 5)
    val table = log.open()
    assert(table.snapshot.logSegment.deltas.exists(_.getPath.getName.contains("compacted")))
    agrees(table, "ts")
  }

  test("the driver reads a commit that a catalog has not yet copied into the log") {
    val log = new Log
    log.randomCommits(3)
    val listed = log.open().snapshot
    val deltas = listed.logSegment.deltas
    val staged = FileNames.unbackfilledDeltaFile(listed.deltaLog.logPath, 3)
    val files = staged.getFileSystem(listed.deltaLog.newDeltaHadoopConf())
    assert(files.mkdirs(staged.getParent) && files.rename(deltas.last.getPath, staged))
    val segment = listed.logSegment.copy(deltas = deltas.init :+ files.getFileStatus(staged))
    val snapshot = new Snapshot(listed.path, 3, segment, listed.deltaLog, None)
    assert(onDriver(new DeltaSnapshot(snapshot, None)).contains(byDelta(snapshot)))
  }

  test("a log that is large, ambiguous or damaged is left to Delta's job") {
    def after(lines: Log => Seq[String]): DeltaSnapshot = {
      val log = new Log
      log.commit(log.add("a%3Ab").json)
      log.commit(lines(log): _*)
      log.open()
    }
    val sound = after(log => Seq(log.add("c").json, "", """{"future":{}}"""))
    assert(onDriver(sound).exists(_.size == 2))
    withSettings("spark.turnout.driver.maxLogBytes" -> "100k") {
      assert(onDriver(sound).isEmpty)
      assert(sound.fileCount == 2 && sound.log.isReconstructed)
    }
    assert(onDriver(after(log => Seq(log.add("a%3ab").remove.json))).isEmpty)
    assert(onDriver(after(_ => Seq("""{"add":{"path":"c","partitionValues":{}}}"""))).isEmpty)
    val cut = after(log => Seq(log.add("c").json))
    Files.writeString(Path.of(cut.snapshot.logSegment.deltas.last.getPath.toUri), """{"add":{""")
    assert(onDriver(cut).isEmpty)
  }

  test("so is a checkpoint that is far larger when decoded, or that lacks its header") {
    val wide = new Log
    wide.commit(
      (1 to 20).map(n => wide.add(s"f$n").copy(stats = s"""{"$n":"${"x" * 99999}"}""").json): _*)
    wide.checkpoint()
    val table = wide.open()
    assert(
      withSettings("spark.turnout.driver.maxLogBytes" -> "1m")(
        table.log.fitsDriver && onDriver(table).isEmpty))

    val log = new Log(v2: _*)
    log.randomCommits(1)
    log.checkpoint(format -> "json")
    val opened = log.open()
    assert(onDriver(opened).nonEmpty)
    val top =
      Path.of(opened.snapshot.logSegment.checkpointProvider.topLevelFiles.head.getPath.toUri)
    Files.deleteIfExists(top.resolveSibling(s".${top.getFileName}.crc"))
    Files.write(
      top,
      Files.readAllLines(top).asScala.filterNot(_.contains("checkpointMetadata")).asJava)
    assert(onDriver(opened).isEmpty)
  }
}
