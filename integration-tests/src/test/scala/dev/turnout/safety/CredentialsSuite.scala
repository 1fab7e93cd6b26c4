package dev.turnout.safety

import scala.jdk.CollectionConverters._

import io.delta.tables.execution.VacuumTableCommand
import org.apache.spark.sql.streaming.Trigger

import dev.turnout.analysis.RefuseVacuum
import dev.turnout.index.IndexedSuite
import dev.turnout.support.{CatalogTables, Copies, GuardedFileSystem, RecordingLogStore, TestSpark}

/** Tables whose credentials come with the statement or from the catalog. */
class CredentialsSuite extends IndexedSuite {
  private lazy val feed = {
    layOut("feed", "SELECT id, concat('mail', id, '!') AS email FROM range(8)", "id", 1)
    "feed"
  }

  /** Streams eight files into a table, which is enough for upkeep. */
  private def stream(table: String): Unit = withSettings("spark.sql.files.maxRecordsPerFile" -> 1)(
    spark.readStream
      .table(feed)
      .writeStream
      .format("delta")
      .option("checkpointLocation", TestSpark.newDirectory().toString)
      .trigger(Trigger.AvailableNow())
      .toTable(table)
      .awaitTermination())

  test("a write's own options open its table, and keep up its indexes") {
    val folder = TestSpark.newDirectory()
    def write(): Unit = spark
      .table(feed)
      .write
      .format("delta")
      .mode("append")
      .options(Map(GuardedFileSystem.Credential -> "own", "maxRecordsPerFile" -> "1"))
      .save(s"guarded://$folder")
    stock(write())
    val name = s"delta.`guarded://$folder`"
    def withCredential[T](body: => T) = withSettings(GuardedFileSystem.Credential -> "own")(body)
    withCredential(sql(s"CREATE INDEX i ON $name (email)", s"DROP INDEX i ON $name"))
    withCredential(sql(s"CREATE INDEX i ON $name (email)"))
    write()
    assert(withCredential(coverage(name, "i")) == 1)
    val throughLogStore = RecordingLogStore.written.asScala.filter(_.toString.contains(s"$folder/"))
    assert(throughLogStore.nonEmpty && throughLogStore.forall(_.getParent.getName == "_delta_log"))
  }

  test("the catalog's credential serves a stream, an index, a proxy and a vacuum") {
    sql(
      s"CREATE TABLE vended (id BIGINT, email STRING) USING delta LOCATION '${TestSpark.newDirectory()}'")
    CatalogTables.vend(spark, "vended")
    sql("CREATE INDEX i ON vended (email)")
    stream("vended")
    assert(coverage("vended", "i") == 1)
    assert(access(same("SELECT * FROM vended WHERE email = 'mail3!'")) == Seq("i fetch"))
    sql("CREATE TABLE over USING proxy OPTIONS (targets = 'vended', sync = 'immediate')")
    assert(call("vacuum", "over").map(_.getString(0)) == Seq("vended"))
  }

  test("with erasure off, a plain table's own credential lets its VACUUM through") {
    val folder = TestSpark.newDirectory()
    sql(s"CREATE TABLE bare (id BIGINT) USING delta LOCATION '$folder'")
    CatalogTables.vend(spark, "bare")
    val byName = spark.sessionState.sqlParser.parsePlan("VACUUM bare")
    val options = Map(GuardedFileSystem.Credential -> "own")
    val byPath =
      VacuumTableCommand(Some(s"guarded://$folder"), None, None, None, None, false, None, options)
    for (vacuum <- Seq(byName, byPath))
      new RefuseVacuum(spark).apply(spark.sessionState.analyzer.execute(vacuum))
  }

  test("a catalog-managed table takes a stream after CREATE INDEX, and maintain erases") {
    sql("""CREATE TABLE owned (id BIGINT, email STRING) USING delta
      |TBLPROPERTIES (delta.enableInCommitTimestamps = true)""".stripMargin)
    val folder = folderOf("owned")
    CatalogTables.manage(spark, folder)
    sql("CREATE INDEX i ON owned (email)")
    stream("owned")
    assert(coverage("owned", "i") == 1 && run("SELECT * FROM owned").rows.size == 8)
    sql("DELETE FROM owned WHERE id = 3")
    refusedAs("UNSUPPORTED", "CALL turnout.vacuum(table => 'owned')", "turnout.maintain")
    assert(call("maintain", "owned", "max_bytes => 0").head.getString(2) == "erased")
    assert(Copies.of("mail3!", folder).map(_.getParent) == Seq(folder))
    assert(access(run("SELECT * FROM owned WHERE email = 'mail4!'")) == Seq("i fetch"))
    sql(
      "ALTER TABLE owned SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '0 seconds')",
      "CREATE TABLE owned_proxy USING proxy OPTIONS (targets = 'owned', sync = 'deferred')"
    )
    call("add_layout", "owned_proxy", "name => 'owned_copy'", "sorted_by => 'email'")
    sql("DELETE FROM owned WHERE id = 4")
    call("maintain", "owned_proxy")
    assert(Seq(4, 5).map(id => Copies.of(s"mail$id!", folderOf("owned_copy")).size) == Seq(0, 1))
  }
}
