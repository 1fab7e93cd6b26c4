package dev.turnout.support

import org.apache.hadoop.fs.{LocalFileSystem, Path, RawLocalFileSystem}
import org.apache.hadoop.fs.permission.FsPermission

/** The local files. Without its native library, Hadoop would start a `chmod` for each. */
final class ForklessFileSystem
    extends LocalFileSystem(new RawLocalFileSystem {
      override def setPermission(path: Path, permission: FsPermission): Unit = ()
    })
