package dev.turnout.catalyst;

import dev.turnout.memory.Caches;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.internal.hadoop.metadata.IndexReference;
import org.jspecify.annotations.Nullable;

/**
 * Caches parsed page indexes, which Parquet reads a byte at a time whenever it opens a row group. A
 * column chunk's metadata is the key, so only readers that share a cached footer share these.
 */
final class PageIndexes {
  /** Objects take a few times the bytes of their stored form. */
  private static final int EXPANSION = 3;

  private record Parsed(@Nullable Object index, long bytes) {}

  private static final Caches.Region<List<Object>, Parsed> PARSED =
      new Caches.Region<>(Parsed::bytes);

  private PageIndexes() {}

  /** Returns the index that lies at {@code place}, or null if the chunk has none. */
  @SuppressWarnings("unchecked") // One place holds one kind of index.
  static <T> @Nullable T of(
      ColumnChunkMetaData chunk, @Nullable IndexReference place, Callable<T> read) {
    if (place == null || chunk.isEncrypted()) {
      return Scalas.io(read);
    }
    return (T)
        PARSED.get(
                List.of(chunk, place.getOffset()),
                () -> new Parsed(Scalas.io(read), 1024L + EXPANSION * (long) place.getLength()))
            .index;
  }
}
