package dev.turnout.support

import java.net.URI
import java.nio.file.{Files, Path}

import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.DeltaLog
import org.apache.spark.sql.delta.coordinatedcommits.{
  CatalogOwnedCommitCoordinatorProvider,
  InMemoryCommitCoordinatorBuilder
}

/** Turns tables of the session's catalog into what a catalog such as Unity's hands out. */
object CatalogTables {

  /** Moves a table to the guarded store, with its credential among its storage properties. */
  def vend(spark: SparkSession, name: String): Unit = {
    val catalog = spark.sessionState.catalog
    val table = catalog.getTableMetadata(TableIdentifier(name))
    catalog.alterTable(
      table.withNewStorage(
        locationUri = Some(URI.create("guarded://" + table.location.getPath)),
        properties = table.storage.properties + (GuardedFileSystem.Credential -> "vended")))
    catalog.invalidateAllCachedTables()
  }

  private lazy val coordinator: Unit = CatalogOwnedCommitCoordinatorProvider
    .registerBuilder("spark_catalog", InMemoryCommitCoordinatorBuilder(1))

  /**
   * Has the catalog manage the commits of a new table with in-commit timestamps. Delta lets only
   * Unity Catalog create such a table, so this edits the table's first commit.
   */
  def manage(spark: SparkSession, folder: Path): Unit = {
    coordinator
    val first = folder.resolve("_delta_log/00000000000000000000.json")
    val features = """"catalogManaged","vacuumProtocolCheck""""
    val protocol = """{"protocol":{"minReaderVersion":3,"minWriterVersion":7,""" +
      s""""readerFeatures":[$features],"writerFeatures":[$features,"inCommitTimestamp"]}}"""
    val commit = Files.readString(first).replaceAll("""\{"protocol".*""", protocol)
    Logs.filesIn(first.getParent, ".crc").foreach(Files.delete)
    Files.writeString(first, commit)
    DeltaLog.invalidateCache(spark, new org.apache.hadoop.fs.Path(folder.toUri))
    spark.sessionState.catalog.invalidateAllCachedTables()
  }
}
