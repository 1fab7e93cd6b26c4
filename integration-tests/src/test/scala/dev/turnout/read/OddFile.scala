package dev.turnout.read

import java.io.{ByteArrayInputStream, ByteArrayOutputStream}
import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{Path => HadoopPath}
import org.apache.parquet.bytes.{BytesInput, BytesUtils, HeapByteBufferAllocator}
import org.apache.parquet.column.{ColumnDescriptor, Encoding}
import org.apache.parquet.column.statistics.Statistics
import org.apache.parquet.column.values.rle.RunLengthBitPackingHybridValuesWriter
import org.apache.parquet.format.{ColumnChunk, ColumnIndex, FileMetaData, OffsetIndex, Util}
import org.apache.parquet.hadoop.ParquetFileWriter
import org.apache.parquet.hadoop.metadata.CompressionCodecName
import org.apache.parquet.hadoop.util.HadoopOutputFile
import org.apache.parquet.schema.MessageTypeParser

/** A copy of a Parquet file, whose metadata a test can spoil as other writers do. */
final class OddFile(original: Path) {
  private val bytes = Files.readAllBytes(original)
  private val footerStart =
    bytes.length - 8 - BytesUtils.readIntLittleEndian(bytes, bytes.length - 8)
  private val out = new ByteArrayOutputStream
  out.write(bytes, 0, footerStart)

  val footer: FileMetaData = Util.readFileMetaData(from(footerStart.toLong))

  private def from(offset: Long) = new ByteArrayInputStream(bytes.drop(offset.toInt))

  def chunks(column: String): Seq[ColumnChunk] = footer.row_groups.asScala.toSeq
    .flatMap(_.columns.asScala)
    .filter(_.meta_data.path_in_schema.get(0) == column)

  def changeColumnIndex(column: String)(change: ColumnIndex => Any): Unit =
    for (chunk <- chunks(column)) {
      val index = Util.readColumnIndex(from(chunk.column_index_offset))
      change(index)
      chunk.setColumn_index_offset(out.size.toLong)
      Util.writeColumnIndex(index, out)
      chunk.setColumn_index_length(out.size - chunk.column_index_offset.toInt)
    }

  def changeOffsetIndex(column: String)(change: OffsetIndex => Any): Unit =
    for (chunk <- chunks(column)) {
      val index = Util.readOffsetIndex(from(chunk.offset_index_offset))
      change(index)
      chunk.setOffset_index_offset(out.size.toLong)
      Util.writeOffsetIndex(index, out)
      chunk.setOffset_index_length(out.size - chunk.offset_index_offset.toInt)
    }

  def save(file: Path): Unit = {
    val start = out.size
    Util.writeFileMetaData(footer, out)
    out.write(BytesUtils.intToBytes(out.size - start))
    out.write(ParquetFileWriter.MAGIC)
    Files.write(file, out.toByteArray): Unit
  }
}

object OddFile {

  /** Row n of 100 has `id` n and `xs` [10n .. 10n + 3]. Each page of `xs` holds 7.5 rows. */
  def writeListsThatCrossPages(file: Path): Unit = {
    val schema = MessageTypeParser.parseMessageType("""message m { required int32 id;
      required group xs (LIST) { repeated group list { required int32 element; } } }""")
    val output = HadoopOutputFile.fromPath(new HadoopPath(file.toUri), new Configuration(false))
    val writer = new ParquetFileWriter(
      output,
      schema,
      ParquetFileWriter.Mode.CREATE,
      1L << 20,
      0,
      64,
      64,
      false)

    def levels(all: Seq[Int]) = {
      val encoder =
        new RunLengthBitPackingHybridValuesWriter(1, 64, 64, new HeapByteBufferAllocator)
      all.foreach(encoder.writeInteger)
      encoder.getBytes
    }
    def write(column: ColumnDescriptor, values: Seq[(Int, Int)]): Unit = {
      writer.startColumn(column, values.size.toLong, CompressionCodecName.UNCOMPRESSED)
      for (page <- values.grouped(30)) {
        val (repetitions, items) = page.unzip
        val header =
          if (column.getMaxRepetitionLevel == 0) Nil
          else Seq(levels(repetitions), levels(items.map(_ => 1)))
        val body = BytesInput.concat((header ++ items.map(BytesInput.fromInt)).asJava)
        val none: Statistics[_] = Statistics.getBuilderForReading(column.getPrimitiveType).build()
        val rows = repetitions.count(_ == 0).toLong
        writer.writeDataPage(
          page.size,
          body.size.toInt,
          body,
          none,
          rows,
          Encoding.RLE,
          Encoding.RLE,
          Encoding.PLAIN)
      }
      writer.endColumn()
    }

    writer.start()
    writer.startBlock(100)
    write(schema.getColumns.get(0), (0 until 100).map(0 -> _))
    write(schema.getColumns.get(1), for (n <- 0 until 100; i <- 0 to 3) yield (i min 1, 10 * n + i))
    writer.endBlock()
    writer.end(java.util.Map.of())
  }
}
