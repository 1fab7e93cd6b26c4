package dev.turnout.read.plan;

import com.google.common.math.LongMath;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.FingerprintFilter;
import dev.turnout.domain.Key;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A column's domain, for a reader to apply.
 *
 * @param members if set, the fingerprints of the keys that matter within the domain
 */
public record RowFilter(
    Column column, Domain domain, @Nullable FingerprintFilter members, Duty duty)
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

  /** A bit for each number of a span this long still fits a processor's cache. */
  public static final long MAX_DENSE_SPAN = 8 << 20;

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

  /**
   * Whether numbers lie so far apart that a reader would search for each row's, and not use a bit
   * set.
   */
  private static boolean isScattered(Domain domain) {
    long[] edges = domain.numberEdges();
    return edges.length > 0
        && LongMath.saturatedSubtract(edges[edges.length - 1], edges[0]) > MAX_DENSE_SPAN;
  }

  public static RowFilter of(Column column, Domain domain, Duty duty) {
    Optional<List<Key>> keys =
        duty != Duty.SKIP_PAGES && (column.type().usesBytes() || isScattered(domain))
            ? domain.keys(domain.lastSegment()).filter(all -> all.size() > MAX_SEARCHED_KEYS)
            : Optional.empty();
    FingerprintFilter members =
        keys.map(all -> new FingerprintFilter(all.stream().mapToLong(Key::fingerprint).toArray()))
            .orElse(null);
    return new RowFilter(column, domain, members, duty);
  }
}
