package dev.turnout.scan;

import dev.turnout.domain.Constraint;
import dev.turnout.files.ColumnStats;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.ScanFilter;
import java.util.BitSet;
import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.spark.sql.catalyst.expressions.IsNull;

/**
 * The files of one table or index that a scan may have to read.
 *
 * @param rows holds every row that the query needs
 * @param access how the files are read
 */
public record Selection(TableFiles files, BitSet chosen, Constraint rows, Access access) {
  /** Drops the files in which no row passes the filter. */
  public Selection where(ScanFilter filter) {
    Selection result = within(filter.may());
    for (Conjunct conjunct : filter.conjuncts()) {
      if (conjunct.expression() instanceof IsNull && conjunct.column() != null) {
        // Stock Spark believes any writer's count of NULLs for IS NULL, and for nothing else.
        ColumnStats stats = files.stats(conjunct.column());
        result =
            result.keep(TableFiles.select(result.chosen, file -> stats.bounds(file).nulls() != 0));
      } else if (!conjunct.bracket().isExact()) {
        result = result.keep(PartitionTests.mayPass(conjunct.expression(), files, result.chosen));
      }
    }
    return result;
  }

  public Selection within(Constraint constraint) {
    return new Selection(
        files,
        files.mayMatch(constraint, chosen),
        Constraint.and(List.of(rows, constraint)),
        access);
  }

  boolean hasUnprovenFiles() {
    return chosen.intersects(files.unproven());
  }

  /** See {@link TableFiles#asClaimed}. */
  public Selection asClaimed() {
    return new Selection(files.asClaimed(), chosen, rows, access);
  }

  public Selection readBy(Access other) {
    return new Selection(files, chosen, rows, other);
  }

  public Selection keep(BitSet some) {
    return new Selection(files, some, rows, access);
  }

  /** The chosen files in which every row passes all of {@code conjuncts}. */
  public BitSet allPassing(List<Conjunct> conjuncts) {
    BitSet passed = chosen;
    for (Conjunct conjunct : conjuncts) {
      BitSet passing = (BitSet) files.mustMatch(conjunct.bracket().must(), passed).clone();
      if (!conjunct.bracket().isExact()) {
        passing.or(PartitionTests.mustPass(conjunct.expression(), files, passed));
      }
      passed = passing;
    }
    return passed;
  }

  public static int fileCount(List<Selection> selections) {
    return selections.stream().mapToInt(Selection::fileCount).sum();
  }

  public int fileCount() {
    return chosen.cardinality();
  }

  public static long bytes(List<Selection> selections) {
    return selections.stream().mapToLong(Selection::bytes).sum();
  }

  public long bytes() {
    return files.bytes(chosen);
  }

  /** Sums a measure of the tables that the selections are chosen from. */
  public static long total(List<Selection> selections, ToLongFunction<TableFiles> measure) {
    return selections.stream().map(Selection::files).mapToLong(measure).sum();
  }
}
