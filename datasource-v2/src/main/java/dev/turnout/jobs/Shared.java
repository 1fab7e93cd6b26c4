package dev.turnout.jobs;

import dev.turnout.memory.Caches;
import java.io.Serializable;
import java.util.UUID;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * A value that is broadcast under any serializer, and unpacked once in each JVM. See {@link Jobs}.
 */
public final class Shared<T> implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Objects take a few times the bytes of their packed form. */
  private static final Caches.Region<UUID, Unpacked> UNPACKED =
      new Caches.Region<>(own -> 4L * own.bytes);

  private record Unpacked(Object value, int bytes) {}

  private final UUID id = UUID.randomUUID();
  private final Broadcast<byte[]> packed;
  private transient volatile @Nullable T known;

  private Shared(Broadcast<byte[]> packed) {
    this.packed = packed;
  }

  public static <T> Shared<T> broadcast(SparkSession session, T value) {
    return new Shared<>(new JavaSparkContext(session.sparkContext()).broadcast(Jobs.pack(value)));
  }

  /** Returns the value, which callers must not change because tasks share it. */
  @SuppressWarnings("unchecked") // Only this value is cached under its id.
  public T value() {
    T value = known;
    if (value == null) {
      value =
          (T)
              UNPACKED.get(
                      id, () -> new Unpacked(Jobs.unpack(packed.value()), packed.value().length))
                  .value;
      known = value;
    }
    return value;
  }

  /** Frees the value on the driver and on every executor that has not unpacked it. */
  public void destroy() {
    UNPACKED.remove(id);
    packed.destroy();
  }
}
