package dev.turnout.read.plan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.apache.spark.util.sketch.BloomFilter;
import org.jspecify.annotations.Nullable;

/**
 * A column's domain, for a reader to apply.
 *
 * @param members if set, the fingerprints of the keys that matter within the domain
 */
public record RowFilter(Column column, Domain domain, @Nullable BloomFilter members, Duty duty)
    implements Serializable {

  /** How strictly a reader must apply a filter. */
  public enum Duty {
    /** The reader may skip row groups and pages, and need not drop any row. */
    SKIP_PAGES,
    /** The reader should drop the rows outside the domain, but may stop if that does not pay. */
    DROP_IF_IT_PAYS,
    /** The reader must drop every row outside the domain, since no operator above will. */
    EXACT
  }

  /** Up to this many keys, a binary search is as quick as hashing first. */
  private static final int MAX_SEARCHED_KEYS = 16;

  /** Up to this many consecutive whole numbers count as keys, and more as a range. */
  private static final int MAX_CONSECUTIVE = 16;

  /** Whether a domain lists keys one by one, as a lookup does. */
  public static boolean namesKeys(Domain domain) {
    return !domain.hasNull() && domain.keys(domain.lastSegment() / 2 + MAX_CONSECUTIVE).isPresent();
  }

  /** Whether the filter names keys, whose rows the reader should find by late materialization. */
  public boolean isLookup() {
    return duty != Duty.SKIP_PAGES
        && column.path().size() == 1
        && (members != null || namesKeys(domain));
  }

  public static RowFilter of(Column column, Domain domain, Duty duty) {
    Optional<List<Key>> keys =
        duty != Duty.SKIP_PAGES && column.type().usesBytes()
            ? domain.keys(domain.lastSegment()).filter(all -> all.size() > MAX_SEARCHED_KEYS)
            : Optional.empty();
    BloomFilter members = keys.map(all -> BloomFilter.create(all.size())).orElse(null);
    if (members != null) {
      keys.get().forEach(key -> members.putLong(key.fingerprint()));
    }
    return new RowFilter(column, domain, members, duty);
  }
}
