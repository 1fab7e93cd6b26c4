package dev.turnout.support;

import com.google.common.base.Throwables;
import java.io.InterruptedIOException;
import java.nio.channels.ClosedByInterruptException;
import java.util.List;
import java.util.Locale;
import org.apache.spark.SparkThrowable;

/**
 * Tells a cancelled statement from a fault. Spark Connect cancels by one interrupt, so code that
 * recovers from it would carry on with the statement, and might remember a sound file as damaged.
 */
public final class Cancellation {
  private Cancellation() {}

  /** Throws {@code failure} if it comes of cancelling. Call it before any recovery. */
  public static void passOn(Throwable failure) {
    if (caused(failure)) {
      throw Scalas.unchecked(failure);
    }
  }

  public static boolean caused(Throwable failure) {
    List<Throwable> causes = Throwables.getCausalChain(failure);
    return Thread.currentThread().isInterrupted()
        || (causes.stream().anyMatch(Cancellation::isSignal)
            && causes.stream().noneMatch(Cancellation::isTimeout));
  }

  /**
   * A store's client may enforce its time limit by an interrupt. HDFS reports one such limit as a
   * bare {@link InterruptedIOException}, which only its text tells from a real interrupt.
   */
  private static boolean isTimeout(Throwable cause) {
    String text = String.valueOf(cause.getMessage()).toLowerCase(Locale.ROOT);
    return cause.getClass().getSimpleName().contains("Timeout")
        || (cause instanceof InterruptedIOException
            && (text.contains("timeout") || text.contains("timed out"))
            && !text.contains("interrupt"));
  }

  /**
   * Whether a cause signals cancellation. Subclasses of {@link InterruptedIOException} do not
   * count, since they are timeouts.
   */
  private static boolean isSignal(Throwable cause) {
    return cause instanceof InterruptedException
        || cause instanceof ClosedByInterruptException
        || cause.getClass() == InterruptedIOException.class
        || (cause instanceof SparkThrowable error
            && "SPARK_JOB_CANCELLED".equals(error.getCondition()));
  }
}
