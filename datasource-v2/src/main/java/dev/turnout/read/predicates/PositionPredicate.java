package dev.turnout.read.predicates;

import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.RowPredicate;
import java.util.List;
import org.roaringbitmap.longlong.LongIterator;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Keeps, or drops, the rows at some positions of one file. It must see rows in the file's order.
 */
public final class PositionPredicate implements RowPredicate {
  private final LongIterator rest;
  private final boolean keepsListed;
  private long next = -1;

  private PositionPredicate(Roaring64NavigableMap positions, boolean keepsListed) {
    this.rest = positions.getLongIterator();
    this.keepsListed = keepsListed;
  }

  public static RowPredicate only(Roaring64NavigableMap positions) {
    return new PositionPredicate(positions, true);
  }

  public static RowPredicate without(Roaring64NavigableMap positions) {
    return new PositionPredicate(positions, false);
  }

  @Override
  public List<String> columns() {
    return List.of();
  }

  @Override
  public int keep(DecodedRows batch, int[] rows, int count) {
    long[] positions = batch.positions();
    int kept = 0;
    for (int i = 0; i < count; i++) {
      long position = positions[rows[i]];
      while (next < position) {
        next = rest.hasNext() ? rest.next() : Long.MAX_VALUE;
      }
      if ((next == position) == keepsListed) {
        rows[kept++] = rows[i];
      }
    }
    return kept;
  }
}
