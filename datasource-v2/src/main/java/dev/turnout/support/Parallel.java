package dev.turnout.support;

import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Overlaps small requests to storage, each of which mostly waits. */
public final class Parallel {
  private static final int THREADS = 16;

  private Parallel() {}

  /** Work on one item. */
  public interface Request<T, R> {
    R apply(T item) throws IOException;
  }

  /** The items that pass a test, in their order. */
  public static <T> List<T> filter(List<T> items, Request<T, Boolean> test) {
    List<Boolean> passed = map(items, test);
    return IntStream.range(0, items.size()).filter(passed::get).mapToObj(items::get).toList();
  }

  public static <T> void forEach(Collection<T> items, Consumer<T> work) {
    map(
        items,
        item -> {
          work.accept(item);
          return item;
        });
  }

  /** Makes the requests in parallel, and returns the results in the order of the items. */
  public static <T, R> List<R> map(Collection<T> items, Request<T, R> request) {
    ReadMeter meter = ReadMeter.current();
    Function<T, R> unchecked = item -> meter.during(() -> request.apply(item));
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
