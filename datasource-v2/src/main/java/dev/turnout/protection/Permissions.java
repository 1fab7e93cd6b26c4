package dev.turnout.protection;

import com.google.common.collect.Sets;
import dev.turnout.support.Folder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.AclEntryScope;
import org.apache.hadoop.fs.permission.AclEntryType;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.jspecify.annotations.Nullable;

/**
 * Who may read one file, or pass through one folder.
 *
 * @param acl the entries that apply to it beyond its mode
 * @param encrypted whether it lies in an encryption zone
 */
record Permissions(
    String owner,
    String group,
    FsPermission mode,
    List<AclEntry> acl,
    boolean isFolder,
    boolean encrypted) {
  private static final String OTHERS = "other";
  private static final String USER = "user:";
  private static final String GROUP = "group:";

  /** Returns a path's permissions, or empty in a store that has none, such as S3 or GCS. */
  static Optional<Permissions> of(Path path, FileSystem files) throws IOException {
    PosixFileAttributeView local = localView(path, files);
    if (local != null) {
      // Without its native library, Hadoop would start a process for each file.
      PosixFileAttributes own = local.readAttributes();
      return Optional.of(
          new Permissions(
              own.owner().getName(),
              own.group().getName(),
              FsPermission.valueOf("-" + PosixFilePermissions.toString(own.permissions())),
              List.of(),
              own.isDirectory(),
              false));
    }
    if (!files.hasPathCapability(path, CommonPathCapabilities.FS_PERMISSIONS)) {
      return Optional.empty();
    }
    FileStatus own = files.getFileStatus(path);
    return Optional.of(
        new Permissions(
            own.getOwner(),
            own.getGroup(),
            own.getPermission(),
            own.hasAcl() ? files.getAclStatus(path).getEntries() : List.of(),
            own.isDirectory(),
            own.isEncrypted()));
  }

  /** Gives a folder a group and a mode. */
  static void set(Folder folder, String group, FsPermission mode) throws IOException {
    PosixFileAttributeView local = localView(folder.path(), folder.files());
    if (local == null) {
      folder.files().setOwner(folder.path(), null, group);
      folder.files().setPermission(folder.path(), mode);
    } else {
      local.setGroup(
          java.nio.file.FileSystems.getDefault()
              .getUserPrincipalLookupService()
              .lookupPrincipalByGroupName(group));
      local.setPermissions(
          PosixFilePermissions.fromString(
              mode.getUserAction().SYMBOL
                  + mode.getGroupAction().SYMBOL
                  + mode.getOtherAction().SYMBOL));
    }
  }

  private static @Nullable PosixFileAttributeView localView(Path path, FileSystem files) {
    FileSystem raw = files instanceof LocalFileSystem checked ? checked.getRaw() : files;
    return raw instanceof RawLocalFileSystem local
        ? Files.getFileAttributeView(local.pathToFile(path).toPath(), PosixFileAttributeView.class)
        : null;
  }

  /** Whether these permissions let everybody in. */
  boolean isOpen() {
    return allowed().contains(OTHERS) && exceptions().isEmpty();
  }

  /**
   * Whether these permissions let in everybody whom {@code gate} does.
   *
   * @param copier counts as let in, since that user has read the source to make the copy
   */
  boolean admitsAllOf(Permissions gate, String copier) {
    Set<String> passing = Sets.difference(gate.allowed(), Set.of(USER + copier));
    return passing.isEmpty()
        || ((allowed().contains(OTHERS) || allowed().containsAll(passing))
            && gate.withAccess(false).containsAll(exceptions()));
  }

  private Set<String> allowed() {
    return withAccess(true);
  }

  /** The users and groups that are shut out though a wider entry would let them in. */
  private Set<String> exceptions() {
    boolean others = allowed().contains(OTHERS);
    return Sets.filter(
        withAccess(false),
        who -> who != null && !who.equals(USER + owner) && (others || who.startsWith(USER)));
  }

  private Set<String> withAccess(boolean wanted) {
    Map<String, FsAction> rights = new HashMap<>();
    rights.put(OTHERS, mode.getOtherAction());
    rights.put(GROUP + group, mode.getGroupAction());
    // With an ACL, the mode's group bits are the mask of all its entries.
    acl.stream()
        .filter(entry -> entry.getScope() == AclEntryScope.ACCESS)
        .filter(entry -> entry.getName() != null || entry.getType() == AclEntryType.GROUP)
        .forEach(
            entry ->
                rights.put(
                    (entry.getType() == AclEntryType.USER ? USER : GROUP)
                        + Objects.requireNonNullElse(entry.getName(), group),
                    entry.getPermission().and(mode.getGroupAction())));
    rights.put(USER + owner, mode.getUserAction());
    FsAction needed = isFolder ? FsAction.EXECUTE : FsAction.READ;
    rights.values().removeIf(action -> action.implies(needed) != wanted);
    return rights.keySet();
  }
}
