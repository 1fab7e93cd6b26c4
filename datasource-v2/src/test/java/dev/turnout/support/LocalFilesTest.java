package dev.turnout.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalFilesTest {
  /** Creates a file in a new folder, and returns the permissions and names of all that it made. */
  private static List<String> created(FileSystem files, java.nio.file.Path folder)
      throws IOException {
    files.create(new Path(folder.resolve("part").toUri())).close();
    try (Stream<java.nio.file.Path> made = Files.walk(folder)) {
      return made.map(
              path ->
                  PosixFilePermissions.toString(
                          Scalas.io(() -> Files.getPosixFilePermissions(path)))
                      + folder.relativize(path))
          .sorted()
          .toList();
    }
  }

  @Test
  void createsWhatHadoopWouldUnderAnyUmask(@TempDir java.nio.file.Path root) throws IOException {
    for (String umask : List.of("022", "077", "002")) {
      Configuration conf = new Configuration();
      conf.set("fs.permissions.umask-mode", umask);
      conf.setBoolean("fs.file.impl.disable.cache", true);
      try (FileSystem stock = FileSystem.newInstance(URI.create("file:///"), conf)) {
        List<String> expected = created(stock, root.resolve("stock" + umask));
        assertEquals(expected, created(LocalFiles.forCreating(stock), root.resolve("a" + umask)));
        Path path = new Path(root.toUri());
        LocalFiles.configure(conf, path);
        FileSystem configured = assertInstanceOf(LocalFiles.class, path.getFileSystem(conf));
        assertEquals(expected, created(configured, root.resolve("b" + umask)));
      }
    }
  }

  @Test
  void keepsTheUmaskOfTheCachedFileSystem(@TempDir java.nio.file.Path root) throws IOException {
    Path path = new Path(root.toUri());
    FileSystem cached = path.getFileSystem(new Configuration());
    Configuration session = new Configuration();
    session.set("fs.permissions.umask-mode", "000");
    LocalFiles.configure(session, path);
    assertEquals(
        created(cached, root.resolve("stock")),
        created(path.getFileSystem(session), root.resolve("own")));
  }

  @Test
  void leavesAnyOtherFileSystemAlone() {
    FileSystem other = new RawLocalFileSystem();
    assertSame(other, LocalFiles.forCreating(other));
  }
}
