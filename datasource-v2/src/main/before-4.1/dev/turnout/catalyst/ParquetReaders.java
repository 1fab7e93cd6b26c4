package dev.turnout.catalyst;

import java.io.IOException;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.spark.sql.execution.datasources.parquet.VectorizedParquetRecordReader;
import scala.Option;

/** Starts readers on an open file. Before Spark 4.1, that requests its status again. */
public final class ParquetReaders {
  private ParquetReaders() {}

  public static ParquetFileReader open(
      HadoopInputFile input,
      ParquetMetadata footer,
      ParquetReadOptions options,
      SeekableInputStream stream)
      throws IOException {
    return new ParquetFileReader(
        input.getConfiguration(), input.getPath(), footer, options, stream);
  }

  public static void initialize(
      VectorizedParquetRecordReader decoder,
      HadoopInputFile input,
      SeekableInputStream stream,
      ParquetMetadata footer,
      TaskAttemptContext task)
      throws IOException, InterruptedException {
    FileSplit whole = new FileSplit(input.getPath(), 0, input.getLength(), new String[0]);
    decoder.initialize(whole, task, Option.apply(footer));
    // The decoder holds only a second stream so far, which it opened for itself.
    decoder.close();
  }
}
