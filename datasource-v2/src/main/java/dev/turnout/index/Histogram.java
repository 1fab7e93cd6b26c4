package dev.turnout.index;

import com.google.common.primitives.Doubles;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.support.Search;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** Values that cut a key's entries into equal shares, between which keys count as evenly spread. */
public final class Histogram {
  /** This many bytes after a bucket's common prefix are used to place a key within it. */
  private static final int DIGITS = 8;

  private final Key[] bounds;

  /** The bytes that occur in the bounds. Hexadecimal ids use 16 of the 256. */
  private final BitSet alphabet = new BitSet();

  Histogram(List<Key> bounds) {
    this.bounds = bounds.stream().sorted().toArray(Key[]::new);
    for (Key bound : bounds) {
      if (bound instanceof Key.Bytes text) {
        for (byte each : text.value()) {
          alphabet.set(Byte.toUnsignedInt(each));
        }
      }
    }
  }

  /** The share of the entries with a value that lie in a range. */
  public double share(Domain.Range range) {
    return (range.until() == null ? 1 : below(range.until()))
        - (range.from() == null ? 0 : below(range.from()));
  }

  private double below(Key key) {
    int before = Search.firstWhere(bounds.length, at -> bounds[at].compareTo(key) >= 0);
    if (before == 0 || before == bounds.length) {
      return before == 0 ? 0 : 1;
    }
    return (before - 1 + between(bounds[before - 1], key, bounds[before])) / (bounds.length - 1);
  }

  /** How far a key lies on the way from {@code low}, which is less, to {@code high}. */
  private double between(Key low, Key key, Key high) {
    int common =
        low instanceof Key.Bytes a && high instanceof Key.Bytes b
            ? Arrays.mismatch(a.value(), b.value())
            : 0;
    double span = number(high, common) - number(low, common);
    return span <= 0
        ? 0.5
        : Doubles.constrainToRange((number(key, common) - number(low, common)) / span, 0, 1);
  }

  private double number(Key key, int from) {
    if (key instanceof Key.Num number) {
      return (double) number.value();
    }
    byte[] bytes = ((Key.Bytes) key).value();
    int base = Math.max(2, alphabet.cardinality());
    double value = 0;
    double weight = 1;
    for (int at = from; at < Math.min(bytes.length, from + DIGITS); at++) {
      int digit = Byte.toUnsignedInt(bytes[at]);
      weight /= base;
      value += weight * alphabet.get(0, digit).cardinality();
      // A byte that no bound has lies between two digits, so what follows it changes nothing.
      if (!alphabet.get(digit)) {
        break;
      }
    }
    return value;
  }
}
