package dev.turnout.read.predicates;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.turnout.domain.TermPattern;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.RowPredicate;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.unsafe.types.UTF8String;

/** Keeps the terms of a search index that have a pattern's needle. */
final class NeedlePredicate implements RowPredicate {
  private final String column;
  private final UTF8String needle;
  private final String needleInLatin1;
  private final boolean atEnd;

  /** For Horspool's search: how far the needle may move, by the byte under its last. */
  private final int[] shifts = new int[256];

  NeedlePredicate(String column, TermPattern pattern) {
    byte[] bytes = Objects.requireNonNull(pattern.needle()).value();
    this.column = column;
    this.needle = UTF8String.fromBytes(bytes);
    this.needleInLatin1 = new String(bytes, ISO_8859_1);
    this.atEnd = pattern.atEnd();
    Arrays.fill(shifts, bytes.length);
    for (int at = 0; at < bytes.length - 1; at++) {
      shifts[bytes[at] & 0xFF] = bytes.length - 1 - at;
    }
  }

  @Override
  public List<String> columns() {
    return List.of(column);
  }

  @Override
  public int keep(DecodedRows batch, int[] rows, int count) {
    ColumnVector terms = batch.column(column);
    if (terms instanceof WritableColumnVector plain
        && !plain.hasDictionary()
        && !mayKeepAny(plain, rows, count)) {
      return 0;
    }
    int kept = 0;
    for (int i = 0; i < count; i++) {
      UTF8String term = terms.getUTF8String(rows[i]);
      if (term.numBytes() == TermPattern.ANY_ROW.value().length
          || (atEnd ? term.endsWith(needle) : isIn(term))) {
        rows[kept++] = rows[i];
      }
    }
    return kept;
  }

  /** One search of all the terms' bytes, which the JVM vectorizes, rules out most batches. */
  private boolean mayKeepAny(WritableColumnVector terms, int[] rows, int count) {
    int end = 0;
    for (int i = 0; i < count; i++) {
      int length = terms.getArrayLength(rows[i]);
      if (length == TermPattern.ANY_ROW.value().length) {
        return true;
      }
      end = Math.max(end, terms.getArrayOffset(rows[i]) + length);
    }
    return new String(terms.arrayData().getBytes(0, end), ISO_8859_1).contains(needleInLatin1);
  }

  private boolean isIn(UTF8String term) {
    int last = needle.numBytes() - 1;
    byte end = needle.getByte(last);
    for (int at = last; at < term.numBytes(); at += shifts[term.getByte(at) & 0xFF]) {
      if (term.getByte(at) == end && term.matchAt(needle, at - last)) {
        return true;
      }
    }
    return false;
  }
}
