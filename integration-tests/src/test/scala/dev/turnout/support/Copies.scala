package dev.turnout.support

import java.nio.charset.StandardCharsets.{ISO_8859_1, UTF_8}
import java.nio.file.{Files, Path}
import java.util.HexFormat
import java.util.zip.GZIPInputStream

import scala.jdk.StreamConverters._
import scala.util.{Try, Using}

import org.apache.parquet.example.data.Group
import org.apache.parquet.hadoop.ParquetReader
import org.apache.parquet.hadoop.example.GroupReadSupport

/** Looks for a value in storage, as an auditor with no Spark and no key would. */
object Copies {

  /** The files in a folder, outside Delta's log, from which a text can be read. */
  def of(value: String, folder: Path): Seq[Path] = {
    val spellings = Seq(value, HexFormat.of.formatHex(value.getBytes(UTF_8)))
    Using
      .resource(Files.walk(folder))(_.toScala(Seq))
      .filter(file => Files.isRegularFile(file) && !file.toString.contains("_delta_log"))
      .filter(file => spellings.exists(textOf(file).contains))
  }

  /** Returns how a text index stores a short word of digits and letters after f. */
  def termOf(word: String): String = s"${5.toChar}${word.length.toChar}$word"

  private def textOf(file: Path): String = {
    val name = file.getFileName.toString
    val decoded =
      if (name.endsWith(".parquet")) Try(rowsOf(file)).getOrElse("")
      else if (name.endsWith(".run"))
        Try(Using.resource(new GZIPInputStream(Files.newInputStream(file)))(in =>
          new String(in.readAllBytes(), UTF_8))).getOrElse("")
      else ""
    decoded + Files.readString(file, ISO_8859_1)
  }

  private def rowsOf(file: Path): String = {
    val path = new org.apache.hadoop.fs.Path(file.toUri)
    Using.resource(ParquetReader.builder[Group](new GroupReadSupport, path).build())(reader =>
      Iterator.continually(reader.read()).takeWhile(_ != null).mkString)
  }
}
