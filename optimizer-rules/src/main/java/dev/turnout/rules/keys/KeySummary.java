package dev.turnout.rules.keys;

import com.google.common.primitives.Longs;
import dev.turnout.config.Settings;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.rules.plan.JoinKey;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;

/**
 * The values of one outer key, in bounded memory: an exact set, then ranges with a Bloom filter,
 * then nothing. For a range join they are ranges from the start. Each form holds every value that
 * was added.
 */
public final class KeySummary implements Serializable {
  private static final long serialVersionUID = 1L;

  private static final int MAX_RANGES = 1_024;
  private static final int MAX_BUFFERED_KEYS = 16 * MAX_RANGES;
  private static final int MAX_KEY_BYTES = 4 << 10;
  private static final long MAX_EXACT_BYTES = 8 << 20;

  /** Keeps the keys' fingerprints within 64 MB, whatever the settings allow. */
  private static final long MAX_HASHED_KEYS = 2 << 20;

  /** How many distinct keys each form may hold. */
  public record Limits(int exactKeys, long exactBytes, long keys) implements Serializable {
    public static final Limits NONE = new Limits(Integer.MAX_VALUE, Long.MAX_VALUE, Long.MAX_VALUE);

    public static Limits upTo(SQLConf conf, long keys) {
      return new Limits(
          Settings.DELIMITER_MAX_EXACT_KEYS.in(conf),
          MAX_EXACT_BYTES,
          Longs.min(keys, Settings.DELIMITER_MAX_KEYS.in(conf), MAX_HASHED_KEYS));
    }
  }

  private final Limits limits;
  private final Set<Key> exact = new HashSet<>();
  private long exactBytes;
  private Domain ranges = Domain.NONE;
  private final List<Domain> spans = new ArrayList<>();
  private @Nullable Fingerprints members;

  private long rows;
  private boolean sawNull;
  private boolean gaveUp;

  KeySummary(Limits limits) {
    this.limits = limits;
  }

  void add(@Nullable Key key) {
    rows++;
    include(key);
  }

  void addRange(Domain span) {
    rows++;
    include(List.of(span));
  }

  private void include(List<Domain> more) {
    spans.addAll(more);
    if (spans.size() > MAX_RANGES) {
      Domain merged = Domain.union(spans).coarsened(MAX_RANGES);
      spans.clear();
      spans.add(merged);
    }
    boolean huge =
        more.stream()
            .flatMap(span -> span.ranges().stream())
            .flatMap(range -> Stream.of(range.from(), range.until()))
            .anyMatch(
                edge -> edge instanceof Key.Bytes text && text.value().length > MAX_KEY_BYTES);
    if (gaveUp || huge || rows > limits.keys()) {
      giveUp();
    }
  }

  private void include(@Nullable Key key) {
    if (key == null) {
      sawNull = true;
    } else if (!gaveUp && exact.add(key)) {
      int bytes = key instanceof Key.Bytes text ? text.value().length : Long.BYTES;
      exactBytes += bytes;
      if ((bytes > MAX_KEY_BYTES && !limits.equals(Limits.NONE))
          || (members == null && exact.size() > limits.keys())) {
        giveUp();
      } else if (exact.size() > (members == null ? limits.exactKeys() : MAX_BUFFERED_KEYS)
          || exactBytes > limits.exactBytes()) {
        coarsen();
      }
    }
  }

  void addAll(KeySummary other) {
    sawNull |= other.sawNull;
    if (other.gaveUp) {
      giveUp();
    }
    if (other.members != null && !gaveUp) {
      members().addAll(other.members);
      ranges = ranges.union(other.ranges);

      coarsen();
    }
    other.exact.forEach(this::include);
    if (!other.spans.isEmpty()) {
      include(other.spans);
    }
    rows += other.rows;
  }

  void giveUp() {
    gaveUp = true;
    exact.clear();
    spans.clear();
    ranges = Domain.NONE;
    members = null;
  }

  boolean hasGivenUp() {
    return gaveUp;
  }

  /**
   * Returns how many values were added, counting NULLs and duplicates. It is empty once the summary
   * has given up, since callers may then stop adding.
   */
  public OptionalLong rows() {
    return gaveUp ? OptionalLong.empty() : OptionalLong.of(rows);
  }

  public long count() {
    return (members == null ? 0L : members.count()) + exact.size();
  }

  /**
   * Returns a filter that passes every inner value that can match a key. It is empty if the summary
   * has given up, or holds a NULL that matches any value.
   */
  public Optional<RowFilter> filter(Column inner, JoinKey.Nulls nulls, RowFilter.Duty duty) {
    if (members != null) {
      coarsen();
    }
    if (count() > limits.keys()) {
      giveUp();
    }
    if (gaveUp || (nulls == JoinKey.Nulls.MATCH_ANY && sawNull)) {
      return Optional.empty();
    }
    boolean withNull =
        nulls == JoinKey.Nulls.MATCH_ANY || (nulls == JoinKey.Nulls.MATCH_NULL && sawNull);
    return Optional.of(
        members == null
            ? RowFilter.of(
                inner, Domain.of(exact).union(Domain.union(spans)).withNull(withNull), duty)
            : new RowFilter(inner, ranges.withNull(withNull), members.toFilter(), duty));
  }

  private void coarsen() {
    Fingerprints hashed = members();
    exact.forEach(key -> hashed.add(key.fingerprint()));
    ranges = ranges.union(Domain.of(exact).coarsened(MAX_RANGES)).coarsened(MAX_RANGES);
    exact.clear();
    exactBytes = 0;
    if (hashed.atLeast() > limits.keys()) {
      giveUp();
    }
  }

  private Fingerprints members() {
    if (members == null) {
      members = new Fingerprints();
    }
    return members;
  }
}
