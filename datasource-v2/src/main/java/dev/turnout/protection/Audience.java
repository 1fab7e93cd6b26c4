package dev.turnout.protection;

import dev.turnout.support.Cancellation;
import dev.turnout.support.Folder;
import dev.turnout.support.Scalas;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.jspecify.annotations.Nullable;

/**
 * Who can reach a folder that holds copies, by its permissions and those of the folders above it.
 *
 * <p>A reader must pass every folder on the way to a file. So a copy is no more readable than its
 * source if each file or folder on the way to the source lets in all whom some one folder on the
 * way to the copy does.
 */
public final class Audience {
  private final Configuration conf;
  private final Folder folder;

  /** The permissions of the folder, then of each above it. Empty if its store shows none. */
  private final List<Permissions> gates;

  private final Map<Path, Boolean> judgedFolders = new ConcurrentHashMap<>();

  /** Reads the permissions on the way to {@code folder}, which must exist. */
  public Audience(Folder folder, Configuration conf) {
    this.conf = conf;
    this.folder = folder;
    this.gates = permissionsUpFrom(folder);
    // Readers of the copy pass these folders too, so they need no check for a source.
    upFrom(folder.path()).forEach(shared -> judgedFolders.put(shared, true));
  }

  private static List<Permissions> permissionsUpFrom(Folder folder) {
    Optional<Permissions> own = Scalas.io(() -> Permissions.of(folder.path(), folder.files()));
    return own.isEmpty()
        ? List.of()
        : Stream.concat(
                own.stream(),
                upFrom(folder.path().getParent())
                    .flatMap(above -> ofFolder(above, folder.files()).stream()))
            .toList();
  }

  /**
   * Returns a folder's permissions, or empty if they cannot be read: credentials for one table may
   * not reach the folders above it.
   */
  private static Optional<Permissions> ofFolder(Path above, FileSystem files) {
    try {
      return Permissions.of(above, files);
    } catch (IOException notShown) {
      Cancellation.passOn(notShown);
      return Optional.empty();
    }
  }

  private static Stream<Path> upFrom(@Nullable Path path) {
    return Stream.iterate(path, Objects::nonNull, Path::getParent);
  }

  /** Whether all who can reach the folder may read a file, as far as both stores show. */
  public boolean mayRead(Path file) {
    if (gates.isEmpty()) {
      return true;
    }
    FileSystem files = Scalas.io(() -> file.getFileSystem(conf));
    return admits(file, files)
        && upFrom(file.getParent())
            .allMatch(
                above ->
                    judgedFolders.computeIfAbsent(
                        above, own -> ofFolder(own, files).map(this::admits).orElse(true)));
  }

  private boolean admits(Path source, FileSystem files) {
    try {
      return Permissions.of(source, files).map(this::admits).orElse(true);
    } catch (NoSuchFileException | FileNotFoundException gone) {
      // The file is missing, which whoever goes on to read it will report.
      return true;
    } catch (org.apache.hadoop.security.AccessControlException
        | java.nio.file.AccessDeniedException shutOut) {
      // This user can reach the copy, and not the file.
      return false;
    } catch (IOException e) {
      throw Scalas.unchecked(e);
    }
  }

  private boolean admits(Permissions source) {
    Permissions own = gates.get(0);
    return (own.encrypted() || !source.encrypted())
        && (source.isOpen()
            || gates.stream().anyMatch(gate -> source.admitsAllOf(gate, own.owner())));
  }

  /**
   * Narrows the permissions of a new folder until only those who can reach {@code source} can reach
   * it: to the source's group if that is enough, and else to the folder's owner.
   */
  public void confineTo(Folder source) {
    List<Permissions> narrower =
        gates.isEmpty()
            ? List.of()
            : permissionsUpFrom(source).stream()
                .filter(above -> !above.isOpen() && !admits(above))
                .toList();
    if (narrower.isEmpty()) {
      return;
    }
    Permissions own = gates.get(0);
    try {
      Permissions.set(
          folder,
          narrower.get(0).group(),
          new FsPermission(FsAction.ALL, narrower.get(0).mode().getGroupAction(), FsAction.NONE));
    } catch (IOException notInThatGroup) {
      Cancellation.passOn(notInThatGroup);
      // The check below then shuts every group out.
    }
    Audience narrowed = new Audience(folder, conf);
    if (!narrower.stream().allMatch(narrowed::admits)) {
      try {
        Permissions.set(folder, own.group(), new FsPermission("700"));
      } catch (IOException e) {
        throw Scalas.unchecked(e);
      }
    }
  }
}
