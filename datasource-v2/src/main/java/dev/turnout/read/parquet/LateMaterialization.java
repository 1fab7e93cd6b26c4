package dev.turnout.read.parquet;

import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.read.predicates.Payoff;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** Decodes a few columns of some rows, to find those that are worth decoding in full. */
final class LateMaterialization {
  private static final int NEIGHBOURS_PER_SKIP = 10;

  private LateMaterialization() {}

  /**
   * Returns, for each row group, the candidates that pass some predicates, or empty if testing them
   * first does not pay.
   *
   * @param toTheEnd whether the predicates must see every row, even once it is clear that they keep
   *     too many
   */
  static Optional<List<RowRanges>> find(
      ReadPlan plan,
      ParquetFile file,
      List<? extends RowPredicate> predicates,
      List<RowRanges> candidates,
      Payoff payoff,
      boolean toTheEnd)
      throws IOException {
    long total = candidates.stream().mapToLong(RowRanges::rowCount).sum();
    if (total == 0 || !payoff.isWorthTrying(total)) {
      return Optional.of(candidates).filter(none -> total == 0);
    }
    List<String> columns =
        predicates.stream().flatMap(predicate -> predicate.columns().stream()).distinct().toList();
    BatchDecoder keys = file.decoder(columns, plan.columns().stored(columns).json());
    keys.start(candidates, new StructType(), InternalRow.empty());
    List<ImmutableLongArray.Builder> matches =
        candidates.stream().map(group -> ImmutableLongArray.builder()).toList();
    int[] rows = new int[plan.settings().batchRows()];
    boolean pays = true;
    while ((pays || toTheEnd) && keys.nextBatch()) {
      file.countTested(keys.size());
      int kept = RowPredicate.keepAll(predicates, keys, rows);
      pays = pays && payoff.paid(keys.size(), weight(rows, kept));
      for (int i = 0; i < kept && pays; i++) {
        matches.get(keys.group()).add(keys.positions()[rows[i]] - keys.groupStart());
      }
    }
    return pays
        ? Optional.of(matches.stream().map(found -> rangesOf(found.build())).toList())
        : Optional.empty();
  }

  /**
   * Counts some matches by what they will cost. One that follows another needs no skip before it.
   */
  private static int weight(int[] rows, int kept) {
    int stretches = 0;
    for (int i = 0; i < kept; i++) {
      stretches += i == 0 || rows[i] != rows[i - 1] + 1 ? 1 : 0;
    }
    return stretches + (kept - stretches) / NEIGHBOURS_PER_SKIP;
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
