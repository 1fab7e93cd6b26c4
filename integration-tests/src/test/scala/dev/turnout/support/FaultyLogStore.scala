package dev.turnout.support

import java.io.IOException

import io.delta.storage.LocalLogStore
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path

/** Lets a test act just before or just after each Delta commit. */
final class FaultyLogStore(conf: Configuration) extends LocalLogStore(conf) {
  override def write(
      path: Path,
      actions: java.util.Iterator[String],
      overwrite: java.lang.Boolean,
      hadoopConf: Configuration): Unit = {
    val isCommit = path.getName.matches("\\d+\\.json")
    if (isCommit) FaultyLogStore.atCommit.get.apply(path)
    super.write(path, actions, overwrite, hadoopConf)
    if (isCommit) FaultyLogStore.atCommit.get.apply(path)
  }
}

object FaultyLogStore {

  /** For this thread alone, since suites run side by side. */
  private val atCommit = ThreadLocal.withInitial[Path => Unit](() => _ => ())

  /**
   * Runs `body` as a process that dies at the given step, where the steps are before and after each
   * commit: that step and all later ones fail. Returns whether it got that far.
   */
  def dyingAt(step: Int)(body: => Any): Boolean = {
    var steps = 0
    atCommit.set { _ =>
      steps += 1
      if (steps > step) throw new IOException("injected failure")
    }
    try body
    catch { case _: Exception if steps > step => () }
    finally atCommit.remove()

    steps > step
  }

  /** Runs `rival` just before the first commit that `body` attempts. */
  def beforeCommit[T](rival: => Any)(body: => T): T = {
    atCommit.set { _ =>
      atCommit.remove()
      rival: Unit
    }
    try body
    finally atCommit.remove()
  }
}
