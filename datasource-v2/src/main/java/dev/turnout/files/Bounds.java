package dev.turnout.files;

import com.google.common.primitives.Bytes;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one column in one file's live rows.
 *
 * @param min at or below every value; null if unknown
 * @param max at or above every value; null if unknown
 * @param nulls the number of NULLs as logged, or -1 if unknown
 */
public record Bounds(
    @Nullable Key min,
    @Nullable Key max,
    Trust trust,
    boolean mayHaveValue,
    boolean mayHaveNull,
    long nulls)
    implements Serializable {
  static final Bounds UNKNOWN = new Bounds(null, null, Trust.SKIPS, true, true, -1);

  /** Sorts after every byte of UTF-8, so it pads a maximum that may have been cut. */
  private static final byte PADDING = (byte) 0xff;

  /** What statistics may be used for. Each level allows those before it. */
  public enum Trust {
    /**
     * The statistics may skip a file with no value in a range, as stock Spark does for any writer.
     */
    SKIPS,
    /** The statistics may prove what all of a file's rows are like, and how many are NULL. */
    PROVES,
    /** The statistics may answer a query: the minimum and the maximum are values of live rows. */
    ANSWERS
  }

  /** The bounds of a file whose rows all have one value, as in a partition column. */
  static Bounds constant(@Nullable Key value) {
    return new Bounds(
        value,
        value,
        value == null ? Trust.PROVES : Trust.ANSWERS,
        value != null,
        value == null,
        -1);
  }

  /** Returns a key above every string that starts with {@code prefix}, and below all later ones. */
  static Key padded(byte[] prefix) {
    return new Key.Bytes(Bytes.concat(prefix, new byte[] {PADDING}));
  }

  public boolean exact() {
    return trust == Trust.ANSWERS;
  }

  /** Returns every value that the file may hold. */
  public Domain span() {
    Domain values = Domain.of(new Domain.Range(min, max == null ? null : max.next()));
    return (mayHaveValue ? values : Domain.NONE).withNull(mayHaveNull);
  }

  /** For estimates: whether the file seems to hold a single value. */
  public boolean seemsConstant() {
    return Objects.equals(min, likelyMax());
  }

  /**
   * Returns the file's span without its two ends, which neighbouring sorted files may share. Only
   * estimates use it.
   */
  Domain interior() {
    Key start =
        min instanceof Key.Bytes text && !Objects.equals(max, likelyMax())
            ? padded(text.value())
            : min;
    Domain inside =
        span()
            .minus(Domain.atLeast(likelyMax()))
            .minus(start == null ? Domain.NONE : Domain.below(start.next()));
    return (inside.withNull(false).isEmpty() ? span() : inside).withNull(mayHaveNull && nulls != 0);
  }

  private @Nullable Key likelyMax() {
    return max instanceof Key.Bytes text
            && text.value().length > 0
            && text.value()[text.value().length - 1] == PADDING
        ? new Key.Bytes(Arrays.copyOf(text.value(), text.value().length - 1))
        : max;
  }

  /** Returns how many of a file's {@code rows} are proved not to be NULL, or -1 if unknown. */
  public long values(long rows) {
    if (trust == Trust.SKIPS) {
      return -1;
    }
    return !mayHaveValue ? 0 : !mayHaveNull ? rows : rows < 0 || nulls < 0 ? -1 : rows - nulls;
  }
}
