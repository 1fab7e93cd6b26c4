package dev.turnout.index;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Shorts;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * The entries of one part whose terms start with the same two bytes.
 *
 * @param prefix those bytes, as an unsigned number
 * @param bytes the length of the entries' terms, together
 * @param rows the rows that the entries stand for
 */
public record TermGroup(int prefix, long entries, long bytes, long rows) implements Serializable {
  private static final int MAX_TERM_BYTES = 80;

  /** Returns the group of a single entry. */
  public static TermGroup of(byte[] term, long rows) {
    return new TermGroup(
        Ints.fromBytes((byte) 0, (byte) 0, term[0], term[1]), 1, term.length, rows);
  }

  public TermGroup plus(TermGroup other) {
    return new TermGroup(prefix, entries + other.entries, bytes + other.bytes, rows + other.rows);
  }

  /** Returns a key that no term of the group sorts before. */
  public Key.Bytes start() {
    return new Key.Bytes(Shorts.toByteArray((short) prefix));
  }

  /** Returns a key of the group that none of its terms sorts after. */
  public Key last() {
    byte[] last = Arrays.copyOf(Shorts.toByteArray((short) prefix), MAX_TERM_BYTES);
    Arrays.fill(last, Short.BYTES, last.length, (byte) 0xFF);
    return new Key.Bytes(last);
  }

  /** Returns all the terms that some groups could have. */
  public static Domain termsOf(List<TermGroup> groups) {
    return Domain.union(
        Lists.transform(
            groups, own -> Domain.of(new Domain.Range(own.start(), own.start().afterPrefix()))));
  }

  boolean isWellFormed() {
    return prefix >= 0
        && prefix < Short.MAX_VALUE
        && LongStream.of(entries, bytes, rows)
            .allMatch(count -> count > 0 && count <= Run.MAX_COUNT);
  }
}
