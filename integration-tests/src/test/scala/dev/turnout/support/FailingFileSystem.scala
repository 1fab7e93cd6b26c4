package dev.turnout.support

import java.io.{IOException, InterruptedIOException, OutputStream}
import java.net.URI
import java.util.concurrent.atomic.AtomicInteger

import org.apache.hadoop.fs.{FSDataInputStream, FileStatus, Path, RawLocalFileSystem}
import org.apache.hadoop.fs.permission.FsPermission

/** The local files under `failing:`, where a test can make calls fail. */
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

  override def listStatus(path: Path): Array[FileStatus] =
    FailingFileSystem.read(path)(super.listStatus(path))

  override def open(path: Path, bufferSize: Int): FSDataInputStream =
    FailingFileSystem.read(path)(super.open(path, bufferSize))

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

  private val readsLeft = new AtomicInteger(-1)

  private def read[T](path: Path)(call: => T): T =
    if (path.toString.contains("_turnout") && readsLeft.getAndDecrement() == 0)
      throw new InterruptedIOException("injected interrupt")
    else call

  /** Interrupts one read or listing in Turnout's folders, and returns whether `body` made it. */
  def interruptedAt(read: Int)(body: => Any): Boolean = synchronized {
    readsLeft.set(read)
    try {
      body
      readsLeft.get < 0
    } finally readsLeft.set(-1)
  }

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
