package dev.turnout.index.search;

import dev.turnout.domain.Key;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * An entry of an index, and the row that it stands for.
 *
 * @param keys a value for each key of the index; null for NULL
 * @param inTable the row's file, by its number in the snapshot's list, and its position there
 * @param inIndex the entry's part, by its number among all the index's parts, and its position
 */
@SuppressWarnings("ArrayRecordComponent")
public record IndexEntry(@Nullable Key[] keys, Place inTable, Place inIndex) {
  /** A row of a Parquet file. */
  public record Place(int file, long position) {
    /** Groups some rows by their files. */
    public static Map<Integer, Roaring64NavigableMap> byFile(Stream<Place> rows) {
      Map<Integer, Roaring64NavigableMap> files = new HashMap<>();
      rows.forEach(
          row ->
              files
                  .computeIfAbsent(row.file, file -> new Roaring64NavigableMap())
                  .addLong(row.position));
      return files;
    }
  }
}
