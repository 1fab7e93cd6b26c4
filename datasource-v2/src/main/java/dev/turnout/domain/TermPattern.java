package dev.turnout.domain;

import java.io.Serializable;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Some terms of a search index, of which a row must have one.
 *
 * @param keys holds every such term
 * @param needle if set, bytes that each such term contains, apart from {@link #ANY_ROW}
 * @param atEnd whether the needle must end the term
 * @param text the pattern as EXPLAIN shows it
 */
public record TermPattern(Domain keys, Key.@Nullable Bytes needle, boolean atEnd, String text)
    implements Serializable {
  /** The term of a row that was too large to split into terms. Every pattern matches it. */
  public static final Key.Bytes ANY_ROW = new Key.Bytes(new byte[] {0, 0});

  public TermPattern {
    keys = keys.union(Domain.of(ANY_ROW));
  }

  public static TermPattern of(Domain keys, String text) {
    return new TermPattern(keys, null, false, text);
  }

  public boolean matches(Key.Bytes term) {
    return keys.contains(term) && hasNeedle(term.value());
  }

  /** Whether a term matches, given that it lies in {@link #keys}. */
  public boolean hasNeedle(byte[] term) {
    if (needle == null || Arrays.equals(term, ANY_ROW.value())) {
      return true;
    }
    byte[] wanted = needle.value();
    return atEnd
        ? term.length >= wanted.length
            && Arrays.equals(
                term, term.length - wanted.length, term.length, wanted, 0, wanted.length)
        : com.google.common.primitives.Bytes.indexOf(term, wanted) >= 0;
  }
}
