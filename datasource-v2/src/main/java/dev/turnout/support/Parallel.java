package dev.turnout.support;

import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;

/** Overlaps small requests to storage, each of which mostly waits. */
public final class Parallel {
  private static final int THREADS = 16;

  private Parallel() {}

  /** Work on one item. */
  public interface Request<T, R> {
    R apply(T item) throws IOException;
  }

  /** The results in the order of the items. */
  public static <T, R> List<R> map(Collection<T> items, Request<T, R> request) {
    Function<T, R> unchecked = item -> Scalas.io(() -> request.apply(item));
    if (items.size() <= 1) {
      return items.stream().map(unchecked).toList();
    }
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try {
      List<Future<R>> pending =
          items.stream().map(item -> threads.submit(() -> unchecked.apply(item))).toList();
      return pending.stream().map(result -> Scalas.io(result::get)).toList();
    } finally {
      threads.shutdownNow();
    }
  }
}
