package dev.turnout.index.search;

import com.google.common.base.Preconditions;
import dev.turnout.index.Postings;
import dev.turnout.memory.DriverBudget;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** The rows of one run that have matched every pattern so far. */
final class TermRows implements Postings.Visitor {
  /** A position takes two bytes in a bitmap, and is copied on its way to a task. */
  private static final int BYTES_PER_ROW = 8;

  private final int[] fileAt;

  /** The rows by their file's place, or null for a file that cannot have any. */
  private final @Nullable RoaringBitmap[] rows;

  private final @Nullable RoaringBitmap @Nullable [] before;
  private long count;

  /** Starts with no row. It will take only rows of some files that are also in {@code earlier}. */
  TermRows(int[] fileAt, RoaringBitmap among, @Nullable TermRows earlier) {
    this.fileAt = fileAt;
    this.before = earlier == null ? null : earlier.rows;
    this.rows = new RoaringBitmap[fileAt.length];
    Arrays.setAll(
        rows,
        place -> fileAt[place] >= 0 && among.contains(fileAt[place]) ? new RoaringBitmap() : null);
  }

  /** Takes an entry's rows, and returns how many it has. Throws if it names no row of the run. */
  int add(InternalRow entry) {
    long earlier = count;
    int visited = Postings.visit(entry, this);
    Optional.ofNullable(DriverBudget.current())
        .ifPresent(lease -> lease.charge(BYTES_PER_ROW * (count - earlier)));
    return visited;
  }

  @Override
  public void row(int place, int position) {
    Preconditions.checkArgument(position >= 0, "an entry names no row");
    RoaringBitmap own = rows[place];
    if (own != null
        && (before == null || Objects.requireNonNull(before[place]).contains(position))
        && own.checkedAdd(position)) {
      count++;
    }
  }

  long count() {
    return count;
  }

  /** Leaves only these rows of the run's files among some hits. */
  void narrow(Hits hits) {
    for (int place = 0; place < rows.length; place++) {
      RoaringBitmap own = rows[place];
      if (own != null && own.isEmpty()) {
        hits.files().remove(fileAt[place]);
      } else if (own != null) {
        Roaring64NavigableMap positions = new Roaring64NavigableMap();
        own.stream().forEach(positions::addInt);
        hits.positions().put(fileAt[place], positions);
      }
    }
  }
}
