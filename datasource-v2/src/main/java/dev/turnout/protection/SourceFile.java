package dev.turnout.protection;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;

/** One of a table's data files, of which Turnout has or wants a copy. */
public record SourceFile(URI path, long bytes) implements Serializable {
  public static SourceFile of(TableFiles files, int file) {
    return new SourceFile(files.path(file).toUri(), files.bytes(file));
  }

  public static SourceFile of(DataFile file, DeltaSnapshot table) {
    return new SourceFile(DataFile.locate(file.path(), table.location()).toUri(), file.bytes());
  }

  /** Throws what reading the file would, if it is gone or this user may not read it. */
  public void checkReadable(Configuration conf) throws IOException {
    if ("file".equals(path.getScheme()) && Files.isReadable(new File(path.getPath()).toPath())) {
      return;
    }
    // Some stores check nothing until a byte is asked for.
    try (SeekableInputStream stream = input(conf).newStream()) {
      stream.seek(bytes - 1);
      stream.readFully(new byte[1]);
    }
  }

  /** Returns the file with its logged size, which saves a request to the store. */
  InputFile input(Configuration conf) throws IOException {
    return HadoopInputFile.fromStatus(new FileStatus(bytes, false, 0, 1, 0, new Path(path)), conf);
  }
}
