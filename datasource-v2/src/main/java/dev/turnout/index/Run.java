package dev.turnout.index;

import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import dev.turnout.files.Bounds;
import dev.turnout.support.Memory;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The entries of some of a table's files, sorted by the keys. Once written it never changes.
 *
 * @param schema of its parts, as JSON
 * @param files the {@link dev.turnout.files.TableFiles#identity identities} of its files,
 *     ascending. An entry names its file by a place in this array.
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
    Set<Integer> failed,
    Map<Integer, Erased> erased,
    List<Part> parts) {
  private static final Memory.Shelf<String, StructType> SCHEMAS =
      new Memory.Shelf<>(schema -> 256L * schema.size());

  /** {@code vector} is the id of the deletion vector that had these rows. */
  public record Erased(String vector, long[] positions) {}

  /**
   * One Parquet file. {@code first} and {@code last} are its leading keys, as {@link
   * dev.turnout.domain.Key#text}, or null if that key is NULL in all its entries.
   */
  public record Part(
      String name, long bytes, long rows, long nulls, @Nullable String first, @Nullable String last)
      implements Serializable {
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

  StructType fields() {
    return SCHEMAS.get(schema, () -> (StructType) DataType.fromJson(schema));
  }

  public long bytes() {
    return parts.stream().mapToLong(Part::bytes).sum();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Run run && id.equals(run.id);
  }

  @Override
  public int hashCode() {
    return id.hashCode();
  }
}
