package dev.turnout.support;

import java.util.concurrent.Callable;
import java.util.concurrent.atomic.LongAdder;

/**
 * Counts what one scan, or one of its tasks, reads. A file counts for the meter of the thread that
 * opened it, whichever thread then reads it.
 */
public final class ReadMeter {
  private static final ThreadLocal<ReadMeter> CURRENT = ThreadLocal.withInitial(ReadMeter::new);

  /** The bytes that storage gave from a table's own files. */
  public final LongAdder tableBytes = new LongAdder();

  /** The bytes that storage gave from indexes. */
  public final LongAdder indexBytes = new LongAdder();

  /** The table's rows for which the filter's own columns were decoded ahead of the others. */
  public final LongAdder testedRows = new LongAdder();

  /** Returns this thread's meter. Outside {@link #during}, nothing looks at its counts. */
  public static ReadMeter current() {
    return CURRENT.get();
  }

  /** Does some work with this as the thread's meter. */
  public <T> T during(Callable<T> work) {
    ReadMeter before = CURRENT.get();
    CURRENT.set(this);
    try {
      return Scalas.io(work);
    } finally {
      CURRENT.set(before);
    }
  }
}
