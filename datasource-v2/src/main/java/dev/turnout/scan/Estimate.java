package dev.turnout.scan;

import dev.turnout.cost.CostModel;
import dev.turnout.files.TableFiles;
import dev.turnout.index.search.IndexView;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What reading some files is expected to take.
 *
 * @param cost in the unit of {@link CostModel}
 * @param likely what will probably be opened and decoded
 * @param most what can be opened and decoded at worst. Its rows are infinite if no bound is known.
 * @param indexes the indexes that are read
 * @param objection why the read should not be weighed at all, if it should not
 */
public record Estimate(
    long cost, Size likely, Size most, List<IndexUse> indexes, @Nullable String objection) {

  /** A number of files, their bytes, and the rows that are read from them. */
  public record Size(long files, long bytes, double rows) {
    static final Size NONE = new Size(0, 0, 0);

    /** Every row of some files. */
    public static Size of(TableFiles files, BitSet some) {
      OptionalLong rows = files.rows(some);
      return new Size(
          some.cardinality(),
          files.bytes(some),
          rows.isPresent() ? (double) rows.getAsLong() : Double.POSITIVE_INFINITY);
    }

    public Size plus(Size other) {
      return new Size(files + other.files, bytes + other.bytes, rows + other.rows);
    }

    public Size withRows(double other) {
      return new Size(files, bytes, other);
    }

    /** Returns the size of {@code count} of these files, each taken to be of the mean size. */
    public Size some(double count, double rowsRead) {
      long opened = (long) Math.ceil(Math.min((double) files, count) - 1e-6);
      return new Size(
          opened,
          files == 0 ? 0 : (long) ((double) bytes * opened / files),
          Math.min(rows, rowsRead));
    }
  }

  /** One index that is read, and how many of the table's files it covers. */
  public record IndexUse(String name, String access, int covered, int files) {
    public static IndexUse of(IndexView view, String access, TableFiles files) {
      return new IndexUse(
          view.index().name(),
          access,
          view.coverage(files).covered().cardinality(),
          files.all().cardinality());
    }
  }

  public static final Estimate NOTHING = new Estimate(0, Size.NONE, Size.NONE, List.of(), null);

  public Estimate plus(Estimate other) {
    return new Estimate(
        cost + other.cost,
        likely.plus(other.likely),
        most.plus(other.most),
        Stream.concat(indexes.stream(), other.indexes.stream()).distinct().toList(),
        objection != null ? objection : other.objection);
  }

  public Estimate objecting(String why) {
    return new Estimate(cost, likely, most, indexes, why);
  }

  /** Whether the driver should read this much of a request's columns. */
  public boolean fitsDriver(ScanRequest request) {
    // If the log does not count the rows, the bytes alone decide.
    return request
        .costs()
        .fitsDriver(
            cost,
            likely.files,
            Double.isFinite(likely.rows) ? likely.rows : 0,
            request.shareOfColumns());
  }
}
