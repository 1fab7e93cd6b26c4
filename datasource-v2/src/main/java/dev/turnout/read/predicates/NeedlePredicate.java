package dev.turnout.read.predicates;

import dev.turnout.domain.TermPattern;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.RowPredicate;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.unsafe.types.UTF8String;

/** Keeps the terms of a search index that have a pattern's needle, without copying any. */
final class NeedlePredicate implements RowPredicate {
  private final String column;
  private final UTF8String needle;
  private final boolean atEnd;

  /** For Horspool's search: how far the needle may move, by the byte under its last. */
  private final int[] shifts = new int[256];

  NeedlePredicate(String column, TermPattern pattern) {
    byte[] bytes = Objects.requireNonNull(pattern.needle()).value();
    this.column = column;
    this.needle = UTF8String.fromBytes(bytes);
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
