package dev.turnout.catalyst;

import java.io.IOException;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.internal.column.columnindex.ColumnIndex;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.spark.sql.execution.datasources.parquet.VectorizedParquetRecordReader;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** Starts readers on an open file, with no request to its file system. */
public final class ParquetReaders {
  private ParquetReaders() {}

  public static ParquetFileReader open(
      HadoopInputFile input,
      ParquetMetadata footer,
      ParquetReadOptions options,
      SeekableInputStream stream)
      throws IOException {
    return new ParquetFileReader(input, footer, options, stream) {
      @Override
      public @Nullable OffsetIndex readOffsetIndex(ColumnChunkMetaData chunk) {
        return PageIndexes.of(
            chunk, chunk.getOffsetIndexReference(), () -> super.readOffsetIndex(chunk));
      }

      @Override
      public @Nullable ColumnIndex readColumnIndex(ColumnChunkMetaData chunk) {
        return PageIndexes.of(
            chunk, chunk.getColumnIndexReference(), () -> super.readColumnIndex(chunk));
      }
    };
  }

  public static void initialize(
      VectorizedParquetRecordReader decoder,
      HadoopInputFile input,
      SeekableInputStream stream,
      ParquetMetadata footer,
      TaskAttemptContext task)
      throws IOException, InterruptedException {
    FileSplit whole = new FileSplit(input.getPath(), 0, input.getLength(), new String[0]);
    decoder.initialize(
        whole, task, Option.apply(input), Option.apply(stream), Option.apply(footer));
  }
}
