package dev.turnout.index;

import com.google.common.base.Preconditions;
import com.google.common.base.Strings;
import com.google.common.hash.Hashing;
import dev.turnout.delta.DeletedRows;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.files.TableFiles;
import dev.turnout.memory.Caches;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.support.Bitmaps;
import java.io.Serializable;
import java.util.ArrayList;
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
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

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
 * @param parts in the order of their entries
 * @param sortedBy the stored keys, which the file and the position follow. Null in format 2.
 * @param statistics null in format 2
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
    List<Part> parts,
    @Nullable List<String> sortedBy,
    @Nullable KeyStatistics statistics) {

  private static final Caches.Region<String, StructType> SCHEMAS =
      new Caches.Region<>(schema -> 256L * schema.size());

  /** Of two runs that hold a file, the first in this order serves it. */
  public static final Comparator<Run> LARGEST_FIRST =
      Comparator.comparingLong(Run::bytes).reversed().thenComparing(Run::id);

  /** No part has more bytes or entries than this, so their sums cannot overflow. */
  static final long MAX_COUNT = 1L << 40;

  private static final Pattern PART_NAME =
      Pattern.compile("part-" + IndexStore.UUID_FORM + "\\.parquet");

  /**
   * The rows of one file that a run has no entry for.
   *
   * @param vector the id of the deletion vector that had these rows
   * @param bitmap the rows in Roaring's portable format
   * @param positions what format 2 has instead
   */
  public record Erased(String vector, byte @Nullable [] bitmap, long @Nullable [] positions) {
    public static Erased of(DeletedRows deleted, Configuration conf, Path table) {
      return new Erased(deleted.id(), Bitmaps.bytesOf(deleted.load(conf, table)), null);
    }

    /** Returns the erased rows as a new set, which the caller may change. */
    public Roaring64NavigableMap rows() {
      return bitmap != null
          ? Bitmaps.parse(bitmap)
          : Roaring64NavigableMap.bitmapOf(Objects.requireNonNull(positions));
    }

    private long memoryBytes() {
      return ArrayUtils.getLength(bitmap) + 8L * ArrayUtils.getLength(positions);
    }
  }

  /**
   * One Parquet file. {@code first} and {@code last} are its leading keys, as {@link Key#text}, or
   * null if that key is NULL in all its entries.
   *
   * @param start the later keys, the file and the position of its first entry. Null in format 2,
   *     where no value of the leading key is in two parts.
   * @param filterBlocks the size of its {@link KeyFilter}; 0 if it has none
   * @param termGroups in a search index, the groups that it has terms of; otherwise none
   */
  public record Part(
      String name,
      long bytes,
      long rows,
      long nulls,
      @Nullable String first,
      @Nullable String last,
      @Nullable List<@Nullable String> start,
      int filterBlocks,
      List<TermGroup> termGroups)
      implements Serializable {

    public Part {
      termGroups = Objects.requireNonNullElse(termGroups, List.of());
    }

    private boolean isWellFormed() {
      return PART_NAME.matcher(name).matches()
          && termGroups.stream().allMatch(TermGroup::isWellFormed)
          && bytes > 0
          && Math.max(bytes, rows) <= MAX_COUNT
          && nulls >= 0
          && rows >= nulls
          && filterBlocks >= 0
          && filterBlocks <= KeyFilter.MAX_BLOCKS
          && (first == null) == (last == null)
          && (first == null) == (rows == nulls);
    }

    private boolean groupsAllTerms() {
      return nulls == 0
          && rows > 0
          && termGroups.stream().mapToLong(TermGroup::entries).sum() == rows;
    }

    /** The least sort key that an entry of this part can have, given the types of the keys. */
    public List<@Nullable Key> startOf(List<KeyType> types) {
      List<@Nullable Key> key = new ArrayList<>();
      key.add(nulls > 0 || first == null ? null : types.get(0).parse(first));
      Preconditions.checkArgument(start == null || start.size() == types.size() + 1);
      for (String text : Objects.requireNonNullElse(start, List.<@Nullable String>of())) {
        KeyType type =
            key.size() < types.size() ? types.get(key.size()) : KeyType.of(DataTypes.IntegerType);
        key.add(text == null ? null : type.parse(text));
      }
      return key;
    }

    /** Returns a domain without the listed keys that the part's filter rules out, by reading it. */
    public Domain keysAmong(Domain keys, KeyType type, Path path, Configuration conf) {
      if (filterBlocks == 0 || first == null || last == null) {
        return keys;
      }
      Domain within = keys.intersect(Domain.between(type.parse(first), type.parse(last)));
      return RowFilter.namesKeys(within)
          ? Domain.of(
                  KeyFilter.passing(
                      within.keys(Integer.MAX_VALUE).orElseThrow(), path, filterBlocks, conf))
              .withNull(keys.hasNull() && nulls > 0)
          : keys;
    }

    private long memoryBytes() {
      return 300L
          + 48L * termGroups.size()
          + StringUtils.length(first)
          + StringUtils.length(last)
          + (start == null
              ? 0
              : start.stream().mapToLong(text -> 48L + StringUtils.length(text)).sum());
    }
  }

  /** Whether a stored manifest is consistent. Throws if a field is missing. */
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
            .allMatch(rows -> rows.vector != null && rows.rows().getLongCardinality() >= 0)
        && (statistics == null || statistics.isWellFormed())
        && (sortedBy == null
            || sortedBy.stream().allMatch(key -> fields().getFieldIndex(key).isDefined()))
        && parts.stream().allMatch(Part::isWellFormed)
        && (!Postings.areIn(fields()) || parts.stream().allMatch(Part::groupsAllTerms))
        && parts.stream().map(Part::name).distinct().count() == parts.size();
  }

  private static boolean isAscending(long[] values) {
    return IntStream.range(1, values.length).allMatch(at -> values[at - 1] < values[at]);
  }

  /** Whether the file at a place was indexed under these partition values, or that is unknown. */
  boolean hasPartition(int place, long hash) {
    return partitions == null || (partitions.length == 0 ? 0 : partitions[place]) == hash;
  }

  /** Gives the hash of each file's partition values, which is 0 if it has none. */
  public static IntToLongFunction partitionHashes(TableFiles table) {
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
        + parts.stream().mapToLong(Part::memoryBytes).sum()
        + (statistics == null ? 0 : statistics.memoryBytes())
        + erased.values().stream().mapToLong(Erased::memoryBytes).sum();
  }

  public StructType fields() {
    return SCHEMAS.get(schema, () -> StoredJson.schema(schema));
  }

  public long bytes() {
    return parts.stream()
        .mapToLong(part -> part.bytes + (long) part.filterBlocks * KeyFilter.BLOCK_BYTES)
        .sum();
  }

  /**
   * Compares by identity, so that nothing cached for a run carries over to a manifest that was read
   * again and may have been edited.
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
