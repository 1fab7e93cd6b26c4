package dev.turnout.index;

import com.google.common.base.Strings;
import com.google.common.collect.Comparators;
import com.google.common.hash.Hashing;
import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import dev.turnout.files.Bounds;
import dev.turnout.files.TableFiles;
import dev.turnout.support.Memory;
import java.io.Serializable;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.IntToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The entries of some of a table's files, sorted by the keys. Once written it never changes.
 *
 * @param schema of its parts, as JSON
 * @param files the {@link dev.turnout.files.TableFiles#identity identities} of its files,
 *     ascending. An entry names its file by a place in this array.
 * @param partitions by place, a hash of each file's partition values, since a file can be added
 *     again under others. Empty if the table has no partitions, and null in format 2.
 * @param failed the places of files for which a key could not be computed, and that it does not
 *     cover
 * @param erased by a file's place, the rows that it has no entry for since they were deleted
 * @param parts in the order of the leading key, no value of which is in two
 */
@SuppressWarnings("ArrayRecordComponent")
public record Run(
    String id,
    String schema,
    String zone,
    long[] files,
    long @Nullable [] partitions,
    Set<Integer> failed,
    Map<Integer, Erased> erased,
    List<Part> parts) {
  private static final Memory.Shelf<String, StructType> SCHEMAS =
      new Memory.Shelf<>(schema -> 256L * schema.size());

  private static final Memory.Shelf<List<Object>, Boolean> KEYS_FIT =
      new Memory.Shelf<>(fits -> 64 << 10);
  private static final Pattern PART_NAME =
      Pattern.compile("part-" + IndexStore.UUID_FORM + "\\.parquet");

  /** {@code vector} is the id of the deletion vector that had these rows. */
  public record Erased(String vector, long[] positions) {}

  /**
   * One Parquet file. {@code first} and {@code last} are its leading keys, as {@link
   * dev.turnout.domain.Key#text}, or null if that key is NULL in all its entries.
   *
   * @param maxKeyRows the most entries that share a value of the leading key, or 0 if the manifest
   *     does not say. It is only an estimate's input.
   */
  public record Part(
      String name,
      long bytes,
      long rows,
      long nulls,
      long maxKeyRows,
      @Nullable String first,
      @Nullable String last)
      implements Serializable {
    private boolean isWellFormed() {
      return PART_NAME.matcher(name).matches()
          && bytes > 0
          && nulls >= 0
          && rows >= nulls
          && maxKeyRows >= 0
          && maxKeyRows <= rows
          && (first == null) == (last == null)
          && (first == null) == (rows == nulls);
    }

    Bounds bounds(KeyType type) {
      return new Bounds(
          first == null ? null : type.parse(first),
          last == null ? null : type.parse(last),
          Bounds.Trust.PROVES,
          first != null,
          nulls > 0,
          -1);
    }

    boolean mayHold(Domain keys, KeyType type) {
      return (nulls > 0 && keys.hasNull())
          || (first != null && last != null && keys.overlaps(type.parse(first), type.parse(last)));
    }
  }

  /** Whether what was read from storage holds together. It throws where a field is missing. */
  boolean isWellFormed() {
    List<StructField> columns = List.of(fields().fields());
    IntPredicate isPlace = place -> place >= 0 && place < files.length;
    return zone != null
        && columns.size() > 2
        && columns
            .subList(columns.size() - 2, columns.size())
            .equals(List.of(Index.FILE, Index.POSITION))
        && isAscending(files)
        && (partitions == null || partitions.length == 0 || partitions.length == files.length)
        && Stream.concat(failed.stream(), erased.keySet().stream()).allMatch(isPlace::test)
        && erased.values().stream()
            .allMatch(rows -> rows.vector != null && isAscending(rows.positions))
        && parts.stream().allMatch(Part::isWellFormed)
        && parts.stream().map(Part::name).distinct().count() == parts.size();
  }

  private static boolean isAscending(long[] values) {
    return IntStream.range(1, values.length).allMatch(at -> values[at - 1] < values[at]);
  }

  /** Whether its parts' first and last keys are of a type, and in order. */
  boolean hasKeysOf(KeyType type) {
    return KEYS_FIT.get(
        List.of(this, type),
        () -> {
          try {
            return Comparators.isInOrder(
                parts.stream()
                    .flatMap(part -> Stream.of(part.first, part.last))
                    .filter(Objects::nonNull)
                    .map(type::parse)
                    .toList(),
                Comparator.naturalOrder());
          } catch (IllegalArgumentException malformed) {
            return false;
          }
        });
  }

  /** Whether the file at a place was indexed under these partition values, or that is unknown. */
  boolean hasPartition(int place, long hash) {
    return partitions == null || (partitions.length == 0 ? 0 : partitions[place]) == hash;
  }

  /** Gives the hash of each file's partition values, which is 0 if it has none. */
  static IntToLongFunction partitionHashes(TableFiles table) {
    IdentityHashMap<Map<String, String>, Long> known = new IdentityHashMap<>();
    return file -> known.computeIfAbsent(table.loggedPartition(file), Run::hashOf);
  }

  private static long hashOf(Map<String, String> partition) {
    long sum = 0;
    for (Map.Entry<String, String> value : partition.entrySet()) {
      sum +=
          Hashing.murmur3_128()
              .newHasher()
              .putUnencodedChars(value.getKey())
              .putInt(value.getKey().length())
              .putUnencodedChars(Strings.nullToEmpty(value.getValue()))
              .hash()
              .asLong();
    }
    return sum;
  }

  long memoryBytes() {
    return 8L * (files.length + (partitions == null ? 0 : partitions.length))
        + parts.stream()
            .mapToLong(
                part -> 256L + StringUtils.length(part.first) + StringUtils.length(part.last))
            .sum()
        + erased.values().stream().mapToLong(rows -> 8L * rows.positions().length).sum();
  }

  StructType fields() {
    return SCHEMAS.get(schema, () -> StoredJson.schema(schema));
  }

  /** No value of the leading key has more entries than this. */
  long maxKeyRows() {
    return parts.stream()
        .mapToLong(part -> part.maxKeyRows > 0 ? part.maxKeyRows : part.rows - part.nulls)
        .max()
        .orElse(0);
  }

  public long bytes() {
    return parts.stream().mapToLong(Part::bytes).sum();
  }

  /**
   * A manifest that is read again may have been edited, so nothing known of the old one carries
   * over.
   */
  @Override
  public boolean equals(Object other) {
    return other == this;
  }

  @Override
  public int hashCode() {
    return id.hashCode();
  }
}
