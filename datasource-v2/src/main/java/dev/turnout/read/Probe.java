package dev.turnout.read;

import com.google.common.primitives.ImmutableLongArray;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** Decodes a few columns of some rows, to find those that are worth decoding in full. */
final class Probe {
  /** With more matches than one in this many rows, skipping between them saves nothing. */
  private static final int MIN_ROWS_PER_MATCH = 20;

  /** Matches bunch up, so a probe goes on for at least this many. */
  private static final int MIN_PROBED_MATCHES = 4_096;

  private Probe() {}

  /** For each row group, the candidates that a sieve keeps; empty if it keeps too many. */
  static Optional<List<RowRanges>> run(
      ReadPlan plan, ParquetFile file, Sieve sieve, List<RowRanges> candidates) throws IOException {
    if (candidates.stream().allMatch(ranges -> ranges.rowCount() == 0)) {
      return Optional.of(candidates);
    }
    BatchDecoder keys = file.decoder(plan.stored(sieve.columns()).json());
    keys.start(candidates, new StructType(), InternalRow.empty());
    List<ImmutableLongArray.Builder> matches =
        candidates.stream().map(group -> ImmutableLongArray.builder()).toList();
    int[] rows = new int[plan.settings().batchRows()];
    long[] positions = new long[rows.length];
    long probed = 0;
    long matched = 0;
    boolean dense = false;
    while ((!dense || sieve.needsEveryRow()) && keys.nextBatch()) {
      int count = keys.resultBatch().numRows();
      for (int row = 0; row < count; row++) {
        rows[row] = row;
      }
      keys.fillPositions(positions, 0);
      int kept = sieve.keep(keys, rows, count, positions);
      for (int i = 0; i < kept && !dense; i++) {
        matches.get(keys.group()).add(positions[rows[i]]);
      }
      matched += kept;
      probed += count;
      dense |= matched > MIN_PROBED_MATCHES && matched * MIN_ROWS_PER_MATCH > probed;
    }
    return dense
        ? Optional.empty()
        : Optional.of(matches.stream().map(found -> rangesOf(found.build())).toList());
  }

  /** Parquet builds row ranges only from pages, so this presents each row as a page. */
  static RowRanges rangesOf(ImmutableLongArray positions) {
    OffsetIndex rowsAsPages =
        new OffsetIndex() {
          @Override
          public int getPageCount() {
            return positions.length();
          }

          @Override
          public long getFirstRowIndex(int page) {
            return positions.get(page);
          }

          @Override
          public long getLastRowIndex(int page, long rowsInGroup) {
            return positions.get(page);
          }

          @Override
          public long getOffset(int page) {
            throw new UnsupportedOperationException();
          }

          @Override
          public int getCompressedPageSize(int page) {
            throw new UnsupportedOperationException();
          }
        };
    return RowRanges.create(0, IntStream.range(0, positions.length()).iterator(), rowsAsPages);
  }
}
