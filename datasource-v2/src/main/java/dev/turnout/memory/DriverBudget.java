package dev.turnout.memory;

import com.google.common.primitives.Ints;
import dev.turnout.support.Scalas;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContext$;
import org.apache.spark.TaskKilledException;
import org.jspecify.annotations.Nullable;

/**
 * Admits work that runs on the driver in place of a job. Cores limit how many tasks run at once,
 * but nothing limits an application's threads. Work that is refused must be left to a job.
 *
 * <pre>{@code
 * DriverBudget.SHARED.run(expected, most, () -> searchHere()).orElseGet(() -> searchInJob())
 * }</pre>
 *
 * Each piece of work holds at least a fixed share of the bytes, which limits how many run at once.
 * Work never waits while its thread holds a share, and no wait is endless, so nesting cannot
 * deadlock, even across threads.
 */
public final class DriverBudget {
  /**
   * The JVM's one budget. Spark's column vectors grow by doubling, so the heap in use can be three
   * times as large.
   */
  public static final DriverBudget SHARED =
      new DriverBudget(
          Runtime.getRuntime().maxMemory() / 16,
          4 * Runtime.getRuntime().availableProcessors(),
          Duration.ofSeconds(5));

  /** The smallest share, which is enough for the buffers and pages that any read needs. */
  private static final long MIN_SHARE_BYTES = 4 << 20;

  private static final ThreadLocal<@Nullable Lease> CURRENT = new ThreadLocal<>();

  private final long capacity;
  private final long share;
  private final Duration maxWait;
  private final Semaphore freeKib;

  DriverBudget(long capacity, int maxRunning, Duration maxWait) {
    this.capacity = capacity;
    this.share = Math.min(capacity, Math.max(capacity / maxRunning, MIN_SHARE_BYTES));
    this.maxWait = maxWait;
    this.freeKib = new Semaphore(kib(capacity), true);
  }

  /** A task context that lets a task's other threads charge the task's lease. */
  public interface Leaseholder {
    Lease lease();
  }

  /**
   * Thrown by a charge that takes work past its own limit, or past what is free. Like any killed
   * task, it says nothing against the file that was being read.
   */
  public static final class Exceeded extends TaskKilledException {
    private static final long serialVersionUID = 1L;

    private Exceeded(long bytes) {
      super("The driver has no room for " + bytes + " decoded bytes");
    }
  }

  /** Runs work under a lease. Returns empty if it was not admitted, or outgrew the lease. */
  public <T> Optional<T> run(long expectedBytes, long maxBytes, Supplier<T> work) {
    try (Lease lease = admit(expectedBytes, maxBytes).orElse(null)) {
      return lease == null ? Optional.empty() : Optional.of(work.get());
    } catch (Exceeded tooLarge) {
      return Optional.empty();
    }
  }

  /**
   * Waits for room, and throws if the thread is interrupted. The same thread must close the lease.
   *
   * @param expectedBytes the decoded bytes to reserve now; 0 if unknown
   * @param maxBytes the most that may be charged to the lease
   * @return empty if the work is too large, or the driver stays busy
   */
  public Optional<Lease> admit(long expectedBytes, long maxBytes) {
    if (!couldAdmit(expectedBytes, maxBytes)) {
      return Optional.empty();
    }
    boolean nested = current() != null;
    int wanted = kib(nested ? expectedBytes : Math.max(expectedBytes, share));
    boolean admitted =
        nested
            ? freeKib.tryAcquire(wanted)
            : Scalas.io(() -> freeKib.tryAcquire(wanted, maxWait.toNanos(), TimeUnit.NANOSECONDS));
    return admitted ? Optional.of(new Lease(wanted, maxBytes)) : Optional.empty();
  }

  /** Whether an idle driver would admit work of this size. */
  public boolean couldAdmit(long expectedBytes, long maxBytes) {
    return expectedBytes <= Math.min(maxBytes, capacity);
  }

  /** Returns the lease of this thread's work, or null if it has none, as in a job's tasks. */
  public static @Nullable Lease current() {
    Lease own = CURRENT.get();
    return own == null && TaskContext.get() instanceof Leaseholder task ? task.lease() : own;
  }

  /** Does work on a pool's thread, as part of another thread's task and under its lease. */
  public static void onBehalfOf(@Nullable TaskContext task, @Nullable Lease lease, Runnable work) {
    TaskContext ownTask = TaskContext.get();
    Lease ownLease = CURRENT.get();
    TaskContext$.MODULE$.setTaskContext(task);
    CURRENT.set(lease);
    try {
      work.run();
    } finally {
      TaskContext$.MODULE$.setTaskContext(ownTask);
      CURRENT.set(ownLease);
    }
  }

  private static int kib(long bytes) {
    return Ints.saturatedCast((bytes + 1023) >> 10);
  }

  /** The share of the budget that one piece of work holds. */
  public final class Lease implements AutoCloseable {
    private final @Nullable Lease outer = CURRENT.get();
    private final long maxBytes;
    private int heldKib;
    private long charged;
    private volatile boolean over;

    private Lease(int heldKib, long maxBytes) {
      this.heldKib = heldKib;
      this.maxBytes = maxBytes;
      CURRENT.set(this);
    }

    /** Counts bytes that are about to be decoded or kept. It never waits. */
    public synchronized void charge(long bytes) {
      long total = charged + bytes;
      int lacking = Math.max(0, kib(total) - heldKib);
      if (over || total > maxBytes || (lacking > 0 && !freeKib.tryAcquire(lacking))) {
        over = true;
        throw new Exceeded(total);
      }
      heldKib += lacking;
      charged = total;
    }

    /** True once a charge has been refused, or the lease is closed. */
    public boolean isOver() {
      return over;
    }

    @Override
    public synchronized void close() {
      CURRENT.set(outer);
      freeKib.release(heldKib);
      heldKib = 0;
      over = true;
    }
  }
}
