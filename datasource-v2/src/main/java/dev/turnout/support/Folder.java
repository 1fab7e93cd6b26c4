package dev.turnout.support;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** A folder in storage, under the one spelling by which folders can be compared. */
public record Folder(Path path, FileSystem files) {
  public static final String LOG = "_delta_log";

  public static Folder at(Path path, Configuration conf) {
    FileSystem files = Scalas.io(() -> path.getFileSystem(conf));
    return new Folder(files.makeQualified(path), files);
  }

  /** Whether {@code other} is this folder or lies in it. Local links are followed. */
  public boolean holds(Path other) {
    return spelling(other).startsWith(spelling(path));
  }

  public boolean isAt(Path other) {
    return spelling(other).equals(spelling(path));
  }

  public boolean liesIn(Path other) {
    return spelling(path).startsWith(spelling(other));
  }

  private static String spelling(Path path) {
    URI uri = path.toUri();
    String text =
        uri.getScheme() == null || uri.getScheme().equals("file")
            ? Scalas.io(() -> new File(uri.getPath()).getCanonicalPath())
            : path.toString();
    return StringUtils.appendIfMissing(text, "/");
  }

  public Folder child(Path own) {
    return new Folder(own, files);
  }

  /** Lists the folder's direct children, or nothing if it does not exist. */
  public List<FileStatus> entries() {
    try {
      return List.of(files.listStatus(path));
    } catch (FileNotFoundException absent) {
      return List.of();
    } catch (IOException e) {
      throw Scalas.unchecked(e);
    }
  }

  /**
   * Returns the Delta table that this folder lies in, if any. That table's VACUUM would delete this
   * folder's files as unreferenced.
   */
  public Optional<Path> enclosingTable() {
    return Stream.iterate(path.getParent(), Objects::nonNull, Path::getParent)
        .filter(this::hasLog)
        .findFirst();
  }

  /** Returns a Delta table in a subfolder that VACUUM would enter, if there is one. */
  public Optional<Path> enclosedTable() {
    return entries().stream()
        .filter(entry -> entry.isDirectory() && !entry.getPath().getName().matches("[_.][^=]*"))
        .map(FileStatus::getPath)
        .flatMap(own -> hasLog(own) ? Stream.of(own) : child(own).enclosedTable().stream())
        .findFirst();
  }

  private boolean hasLog(Path table) {
    try {
      return files.exists(new Path(table, LOG));
    } catch (IOException notOursToSee) {
      Cancellation.passOn(notOursToSee);
      return false;
    }
  }

  @Override
  public String toString() {
    return path.toString();
  }
}
