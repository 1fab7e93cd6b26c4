package dev.turnout.support

import org.apache.spark.sql.SparkSessionExtensions
import com.example.authz.Warden
import dev.turnout.bench.CountingFileSystem
import java.nio.file.{Files, Path}

import org.apache.commons.io.FileUtils
import org.apache.spark.SparkConf
import org.apache.spark.sql.classic.SparkSession

import dev.turnout.TurnoutExtension
import dev.turnout.notebooks.LocalSpark

/** The one Spark that all suites share. */
object TestSpark {
  val seed: Long = java.lang.Long.getLong("turnout.seed", 1L)

  /** Multiplies the number of random cases. */
  val campaign: Int = Integer.getInteger("turnout.campaign", 1)
  val isLong: Boolean = campaign > 1
  val root: Path = Path.of(System.getProperty("turnout.root"))

  /** For statements that an earlier Delta lacks, with or without Turnout. */
  def deltaIsAtLeast(release: String): Boolean = io.delta.VERSION >= release

  private val scratch: Path = Files.createTempDirectory("turnout-tests")
  sys.addShutdownHook(FileUtils.deleteQuietly(scratch.toFile): Unit)

  /** Suites run side by side, and all count calls to `counted:` paths in one place. */
  def countingCalls[T](body: => T): T = classOf[CountingFileSystem].synchronized(body)

  def newDirectory(): Path = Files.createTempDirectory(scratch, "t")

  private def conf: SparkConf = LocalSpark
    .conf(newDirectory())
    .setMaster("local[2]")
    .set("spark.sql.extensions", LocalSpark.DELTA_EXTENSION)
    // Kryo copies less than Java's serializer does, which the distribution tests use.
    .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
    .set("spark.sql.shuffle.partitions", "3")
    // Or each VACUUM would list its table in 10,000 tasks.
    .set("spark.sql.sources.parallelPartitionDiscovery.parallelism", "2")
    .set("spark.sql.session.timeZone", "UTC")
    .set("spark.sql.codegen.cache.maxEntries", "2000")
    // Or each session would compile the same code again.
    .set("spark.sql.artifact.isolation.enabled", "false")
    .set("spark.sql.ui.explainMode", "simple")
    .set("spark.shuffle.compress", "false")
    // Or each sort and broadcast of a few rows would take a page of 64 MB.
    .set("spark.buffer.pageSize", "256k")
    .set("spark.sql.ui.retainedExecutions", "50")
    .set("spark.hadoop.fs.file.impl", classOf[ForklessFileSystem].getName)
    .set("spark.databricks.delta.snapshotPartitions", "1")
    .set("spark.hadoop.fs.counted.impl", classOf[CountingFileSystem].getName)
    .set("spark.hadoop.fs.failing.impl", classOf[FailingFileSystem].getName)
    .set("spark.hadoop.fs.guarded.impl", classOf[GuardedFileSystem].getName)
    .set("spark.hadoop.fs.guarded.impl.disable.cache", "true")
    .set("spark.delta.logStore.guarded.impl", classOf[RecordingLogStore].getName)
    .set("spark.delta.logStore.failing.impl", "io.delta.storage.LocalLogStore")
    .set("spark.delta.logStore.file.impl", classOf[FaultyLogStore].getName)
    .set("spark.delta.logStore.counted.impl", "io.delta.storage.LocalLogStore")
    .set("spark.turnout.costGates.enabled", "false")
    .set("spark.turnout.failOnRuleError", "true")

  lazy val base: SparkSession =
    SparkSession.builder().config(conf).withExtensions(new TurnoutExtension).create()

  /**
   * A session that also has the mock of an authorization extension, listed before or after Turnout.
   * It shares only tables at paths.
   */
  def newGuardedSession(guardFirst: Boolean): SparkSession = {
    assert(base != null)
    val both = Seq[SparkSessionExtensions => Unit](new Warden, new TurnoutExtension)
    (if (guardFirst) both else both.reverse)
      .foldLeft(SparkSession.builder())(_.withExtensions(_))
      .create()
  }

  /** A session with Delta and its own catalog alone. It shares only tables at paths. */
  def newStockSession(): SparkSession = {
    assert(base != null)
    withDeltaCatalog(SparkSession.builder().create())
  }

  def withDeltaCatalog(session: SparkSession): SparkSession = {
    session.conf
      .set("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
    session
  }
}
