package dev.turnout.writes

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.node.ObjectNode

import dev.turnout.support.Logs

/** A table's last commit and its checksum, without what differs between two runs of a statement. */
final class LastCommit(table: Path) {
  private val file = Logs
    .filesIn(table.resolve("_delta_log"), ".json")
    .filter(_.getFileName.toString.matches("\\d+\\.json"))
    .last
  private val lines = Files.readAllLines(file).asScala.toSeq.map(Logs.json.readTree)

  private def actions(kind: String): Seq[JsonNode] = lines.filter(_.has(kind)).map(_.get(kind))

  private def without(node: JsonNode, fields: String*): ObjectNode =
    node.deepCopy[ObjectNode]().without[ObjectNode](fields.asJava)

  private val (keptFiles, newFiles) = actions("add").partition(_.has("deletionVector"))

  /** Each new file's partition. Two runs may divide the same rows among other files. */
  def division: Seq[String] =
    (newFiles ++ actions("cdc")).map(_.get("partitionValues").toString).sorted

  /** With `sameDivision`, this includes what depends on how the new rows are divided. */
  def facts(sameDivision: Boolean): Map[String, Any] = {
    val info = actions("commitInfo").head
    val metrics = info.get("operationMetrics").properties.asScala.map(m => m.getKey -> m.getValue)
    val checksum = Logs.json.readTree(Path.of(file.toString.replace(".json", ".crc")).toFile)
    Map(
      "version" -> file.getFileName,
      "info" -> without(
        info,
        "timestamp",
        "inCommitTimestamp",
        "txnId",
        "operationMetrics").toString.replaceAll("#\\d+", ""),
      "metric names" -> metrics.map(_._1),
      "metrics" -> metrics.toMap.filter { case (name, _) =>
        !name.matches(".*(TimeMs|AddedBytes|BytesAdded)") &&
        (name != "numRemovedBytes" || actions("cdc").isEmpty) &&
        (sameDivision || !name.matches(".*(Added(Change)?Files|FilesAdded)"))
      },
      "removed" -> actions("remove").map(without(_, "deletionTimestamp")).toSet,
      "kept" -> keptFiles.map { add =>
        without(add).set[ObjectNode](
          "deletionVector",
          without(add.get("deletionVector"), "pathOrInlineDv", "offset"))
      }.toSet,
      "new rows" -> newFiles.groupMapReduce(_.get("partitionValues"))(add =>
        Logs.json.readTree(add.get("stats").asText).get("numRecords").asLong)(_ + _),
      "new files" -> Option.when(sameDivision && division.distinct == division)(
        newFiles.map(without(_, "path", "size", "modificationTime", "baseRowId")).toSet),
      "has a feed" -> actions("cdc").nonEmpty,
      "transactions" -> actions("txn").map(without(_, "lastUpdated")),
      "domains" -> actions("domainMetadata"),
      "schema" -> actions("metaData").map(_.get("schemaString")),
      "protocol" -> actions("protocol"),
      "checksum's fields" -> checksum.fieldNames.asScala.toSet,
      "checksum" -> Seq(
        "numDeletedRecordsOpt",
        "numDeletionVectorsOpt",
        "domainMetadata",
        "protocol")
        .map(checksum.get),
      "checksum's transactions" ->
        checksum.path("setTransactions").asScala.map(without(_, "lastUpdated")).toSet
    )
  }
}
