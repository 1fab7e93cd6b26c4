package dev.turnout.support

import java.io.{IOException, OutputStream}
import java.net.URI
import java.util.concurrent.atomic.AtomicInteger

import org.apache.hadoop.fs.{FileStatus, Path, RawLocalFileSystem}
import org.apache.hadoop.fs.permission.FsPermission

/** The local files under `failing:`, where a test can make writes and deletions fail. */
final class FailingFileSystem extends RawLocalFileSystem {
  override def getScheme: String = "failing"

  override def getUri: URI = URI.create("failing:///")

  /** The inherited status cannot load its permissions under another scheme. */
  override def getFileStatus(path: Path): FileStatus = {
    val own = super.getFileStatus(path)
    new FileStatus(
      own.getLen,
      own.isDirectory,
      1,
      own.getBlockSize,
      own.getModificationTime,
      own.getPath)
  }

  override def delete(path: Path, recursive: Boolean): Boolean =
    FailingFileSystem.step(super.delete(path, recursive))

  override protected def createOutputStreamWithMode(
      path: Path,
      append: Boolean,
      permission: FsPermission): OutputStream =
    FailingFileSystem.step(super.createOutputStreamWithMode(path, append, permission))
}

object FailingFileSystem {
  private val stepsLeft = new AtomicInteger(Int.MaxValue)

  private def step[T](change: => T): T = {
    def pass(): Unit =
      if (stepsLeft.decrementAndGet() < 0) throw new IOException("injected failure")
    pass()
    val result = change
    pass()
    result
  }

  /**
   * Runs `body` as a process that dies at the given step, where the steps are before and after each
   * file is created or deleted. Returns whether it got that far.
   */
  def dyingAt(step: Int)(body: => Any): Boolean = synchronized {
    stepsLeft.set(step)
    try {
      try body
      catch { case _: Exception if stepsLeft.get < 0 => () }
      stepsLeft.get < 0
    } finally stepsLeft.set(Int.MaxValue)
  }
}
