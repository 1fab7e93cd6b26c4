package dev.turnout.memory;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.primitives.Ints;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** All that Turnout caches in one JVM, under one bound. What was used least recently goes first. */
public final class Caches {
  public static final long BUDGET_BYTES = Runtime.getRuntime().maxMemory() / 4;

  private record Slot(Region<?, ?> region, Object key) {}

  private record Held(Object value, long bytes) {}

  private static final Cache<Slot, Held> CACHE =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumWeight(BUDGET_BYTES >> 10)
          .weigher((Slot slot, Held held) -> Ints.saturatedCast((held.bytes >> 10) + 1))
          .build();

  private Caches() {}

  public static void clear() {
    CACHE.invalidateAll();
  }

  /** One kind of cached value. */
  public static final class Region<K, V> {
    private final ToLongFunction<V> bytes;

    /** {@code bytes} estimates what a value keeps alive. */
    public Region(ToLongFunction<V> bytes) {
      this.bytes = bytes;
    }

    @SuppressWarnings("unchecked") // Only this region fills its slots.
    public Optional<V> find(K key) {
      return Optional.ofNullable(CACHE.getIfPresent(new Slot(this, key)))
          .map(held -> (V) held.value);
    }

    /** Returns the cached value, or loads it. Two threads that miss at once both load. */
    public V get(K key, Supplier<V> load) {
      return find(key).orElseGet(() -> put(key, load.get()));
    }

    public V put(K key, V value) {
      CACHE.put(new Slot(this, key), new Held(value, bytes.applyAsLong(value)));
      return value;
    }

    public void remove(K key) {
      CACHE.invalidate(new Slot(this, key));
    }
  }
}
