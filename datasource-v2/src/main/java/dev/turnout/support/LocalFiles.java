package dev.turnout.support;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Hadoop's local file system, for writing many small files. Without its native library, Hadoop
 * starts a {@code chmod} process for each new file, which takes longer than writing a small run.
 * This one does so only if the file lacks the wanted permissions.
 */
public final class LocalFiles extends LocalFileSystem {
  /** The classes that Spark ships for local files. Any other may do more, and is left to do it. */
  private static final Set<String> STOCK =
      Set.of(LocalFileSystem.class.getName(), "org.apache.hadoop.hive.ql.io.ProxyLocalFileSystem");

  public LocalFiles() {
    super(new Raw());
  }

  /** Returns the file system with which to create files in place of {@code files}. */
  public static FileSystem forCreating(FileSystem files) {
    if (!isStock(files)) {
      return files;
    }
    return Scalas.io(
        () -> {
          FileSystem local = new LocalFiles();
          local.setConf(files.getConf());
          local.initialize(files.getUri(), files.getConf());
          return local;
        });
  }

  /** Changes a configuration so that it creates a path as {@link #forCreating} would. */
  public static void configure(Configuration conf, Path path) throws IOException {
    FileSystem cached = path.getFileSystem(conf);
    if (isStock(cached)) {
      // The table's files get the umask of Hadoop's cached instance, whatever a session has set.
      FsPermission.setUMask(conf, FsPermission.getUMask(cached.getConf()));
      conf.setClassLoader(LocalFiles.class.getClassLoader());
      conf.setClass("fs.file.impl", LocalFiles.class, FileSystem.class);
      conf.setBoolean("fs.file.impl.disable.cache", true);
    }
  }

  private static boolean isStock(FileSystem files) {
    return STOCK.contains(files.getClass().getName());
  }

  private static final class Raw extends RawLocalFileSystem {
    @Override
    public void setPermission(Path path, FsPermission wanted) throws IOException {
      PosixFileAttributeView view =
          Files.getFileAttributeView(pathToFile(path).toPath(), PosixFileAttributeView.class);
      if (view == null
          || !PosixFilePermissions.toString(view.readAttributes().permissions())
              .equals(wanted.toString())) {
        super.setPermission(path, wanted);
      }
    }
  }
}
