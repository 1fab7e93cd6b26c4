package dev.turnout.support

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._
import scala.jdk.StreamConverters._
import scala.util.Using

import com.fasterxml.jackson.databind.ObjectMapper
import com.fasterxml.jackson.databind.node.ObjectNode
import org.apache.commons.io.FileUtils

/** Edits Delta logs into what other engines write. */
object Logs {
  val json = new ObjectMapper

  def filesIn(folder: Path, suffix: String): Seq[Path] =
    Using.resource(Files.walk(folder))(_.toScala(Seq)).filter(_.toString.endsWith(suffix)).sorted

  /** A copy of a table, without checksums, in which `edit` has seen each action by its kind. */
  def edited(table: Path)(edit: PartialFunction[(String, ObjectNode), Any]): Path = {
    val copy = TestSpark.newDirectory()
    FileUtils.copyDirectory(table.toFile, copy.toFile, !_.getName.endsWith(".crc"), false)
    for (entry <- filesIn(copy, ".json")) {
      val actions = Files.readAllLines(entry).asScala.map(json.readTree)
      for (action <- actions; field <- action.properties.asScala)
        edit.lift((field.getKey, field.getValue.asInstanceOf[ObjectNode]))
      Files.write(entry, actions.map(_.toString).asJava)
    }
    copy
  }

  /** A copy whose commits name `engine`, and whose statistics have been through `edit`. */
  def writtenBy(engine: String, table: Path)(edit: ObjectNode => Any): Path = edited(table) {
    case ("commitInfo", info) => info.put("engineInfo", engine)
    case ("add", add) =>
      val stats = json.readTree(add.get("stats").asText).asInstanceOf[ObjectNode]
      edit(stats)
      add.put("stats", stats.toString)
  }
}
