package dev.turnout.rules.sort;

import com.google.common.collect.AbstractIterator;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Sorts each group of adjacent rows that a coarser order takes as equal. */
final class SortedTies extends AbstractIterator<InternalRow> {
  /** A larger group of ties goes to Spark's sorter, which can spill. */
  private static final long MAX_HELD_BYTES = 2 << 20;

  private final Iterator<InternalRow> input;
  private final Comparator<InternalRow> coarse;
  private final Comparator<InternalRow> fine;
  private final SortExec whole;
  private final List<UnsafeRow> held = new ArrayList<>();
  private Iterator<? extends InternalRow> ties = Collections.emptyIterator();

  /** The first row that is in no group of ties yet. It is valid until the next row is read. */
  private @Nullable UnsafeRow ahead;

  SortedTies(Iterator<InternalRow> input, Seq<SortOrder> coarse, SortExec whole) {
    this.input = input;
    this.coarse = RowOrdering.create(coarse, whole.output());
    this.fine = RowOrdering.create(whole.sortOrder(), whole.output());
    this.whole = whole;
  }

  @Override
  protected @Nullable InternalRow computeNext() {
    if (!ties.hasNext()) {
      UnsafeRow first = ahead == null ? advance() : ahead;
      if (first == null) {
        return endOfData();
      }
      ties = sortTies(first.copy());
    }
    return ties.next();
  }

  private Iterator<? extends InternalRow> sortTies(UnsafeRow first) {
    held.clear();
    held.add(first);
    long bytes = 0;
    for (UnsafeRow tie = nextTie(first); tie != null; tie = nextTie(first)) {
      held.add(tie.copy());
      bytes += tie.getSizeInBytes();
      if (bytes > MAX_HELD_BYTES) {
        return sortManyTies(first);
      }
    }
    held.sort(fine);
    return held.iterator();
  }

  private Iterator<InternalRow> sortManyTies(UnsafeRow first) {
    UnsafeExternalRowSorter sorter = whole.createSorter();
    try {
      for (UnsafeRow row : held) {
        sorter.insertRow(row);
      }
      for (UnsafeRow tie = nextTie(first); tie != null; tie = nextTie(first)) {
        sorter.insertRow(tie);
      }
      return CollectionConverters.asJava(sorter.sort());
    } catch (IOException e) {
      throw Scalas.unchecked(e);
    }
  }

  private @Nullable UnsafeRow nextTie(UnsafeRow first) {
    UnsafeRow row = advance();
    return row != null && coarse.compare(first, row) == 0 ? row : null;
  }

  private @Nullable UnsafeRow advance() {
    ahead = input.hasNext() ? (UnsafeRow) input.next() : null;
    return ahead;
  }
}
