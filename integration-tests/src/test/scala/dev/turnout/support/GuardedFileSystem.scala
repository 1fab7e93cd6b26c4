package dev.turnout.support

import java.io.{IOException, OutputStream}
import java.net.URI
import java.util.concurrent.ConcurrentLinkedQueue

import io.delta.storage.AzureLogStore
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FSDataInputStream, FileStatus, Path, RawLocalFileSystem}
import org.apache.hadoop.fs.permission.FsPermission
import org.apache.hadoop.security.AccessControlException

/**
 * The local files under `guarded:`, as a cloud store has them: no client starts without a
 * credential, and a user may be shut out of some paths, or only read.
 */
final class GuardedFileSystem extends RawLocalFileSystem {
  import GuardedFileSystem._

  override def getScheme: String = "guarded"

  override def getUri: URI = URI.create("guarded:///")

  override def initialize(uri: URI, conf: Configuration): Unit = {
    if (conf.get(Credential) == null) throw new IOException(s"$Credential is not set")
    super.initialize(uri, conf)
  }

  private def admitted(path: Path): Path =
    if (Option(getConf.get(Denied)).exists(path.toString.contains))
      throw new AccessControlException(s"Permission denied: $path")
    else path

  override def open(path: Path, buffer: Int): FSDataInputStream =
    super.open(admitted(path), buffer)

  private def writable(path: Path): Path =
    if (getConf.getBoolean(ReadOnly, false))
      throw new AccessControlException(s"Permission denied: $path")
    else path

  override protected def createOutputStreamWithMode(
      path: Path,
      append: Boolean,
      permission: FsPermission): OutputStream =
    super.createOutputStreamWithMode(writable(path), append, permission)

  override def listStatus(path: Path): Array[FileStatus] = super.listStatus(admitted(path))

  /** The inherited status cannot load its permissions under another scheme. */
  override def getFileStatus(path: Path): FileStatus = {
    val own = super.getFileStatus(path)
    new FileStatus(own.getLen, own.isDirectory, 1, 1L << 25, own.getModificationTime, own.getPath)
  }

  override def setPermission(path: Path, permission: FsPermission): Unit = ()
}

object GuardedFileSystem {
  val Credential = "fs.guarded.credential"

  /** Paths that contain this setting's text can be neither opened nor listed. */
  val Denied = "fs.guarded.denied"

  /** With this setting, no file can be written. */
  val ReadOnly = "fs.guarded.readOnly"
}

/** Remembers every path that is written through it, as S3DynamoDBLogStore does. */
final class RecordingLogStore(conf: Configuration) extends AzureLogStore(conf) {
  override def write(
      path: Path,
      lines: java.util.Iterator[String],
      overwrite: java.lang.Boolean,
      hadoopConf: Configuration): Unit = {
    RecordingLogStore.written.add(path)
    super.write(path, lines, overwrite, hadoopConf)
  }
}

object RecordingLogStore {
  val written = new ConcurrentLinkedQueue[Path]
}
