package dev.turnout.scan;

import dev.turnout.domain.Constraint;
import dev.turnout.files.ColumnStats;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.IndexEntries;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.jspecify.annotations.Nullable;

/**
 * The files of one target that a scan must read.
 *
 * @param rows holds every row that the query needs
 */
public record Selection(TableFiles files, BitSet chosen, Constraint rows, Indexed indexed) {
  /**
   * What indexes have to do with it.
   *
   * @param positions for some of the files, the only rows that can match
   * @param entries set if the files are an index's own
   * @param lines for EXPLAIN
   */
  public record Indexed(
      Map<Integer, long[]> positions,
      @Nullable Supplier<IndexEntries> entries,
      List<String> lines) {
    static final Indexed NOT = new Indexed(Map.of(), null, List.of());
  }

  /** At most how many rows the chosen files give, if that is known. */
  OptionalLong maxRows() {
    OptionalLong whole =
        files.rows(TableFiles.select(chosen, file -> !indexed.positions.containsKey(file)));
    return whole.stream()
        .map(
            rows ->
                rows
                    + indexed.positions.entrySet().stream()
                        .filter(hits -> chosen.get(hits.getKey()))
                        .mapToLong(hits -> hits.getValue().length)
                        .sum())
        .findAny();
  }

  /** Drops the files in which no row passes the filter. */
  Selection where(ScanFilter filter) {
    Selection result = within(filter.may());
    for (Conjunct conjunct : filter.conjuncts()) {
      if (conjunct.expression() instanceof IsNull && conjunct.column() != null) {
        // The one use that stock Spark makes of any writer's count of NULLs.
        ColumnStats stats = files.stats(conjunct.column());
        result =
            result.keep(TableFiles.select(result.chosen, file -> stats.bounds(file).nulls() != 0));
      } else if (!conjunct.bracket().isExact()) {
        result = result.keep(PartitionTests.mayPass(conjunct.expression(), files, result.chosen));
      }
    }
    return result;
  }

  Selection within(Constraint constraint) {
    return new Selection(
        files,
        files.mayMatch(constraint, chosen),
        Constraint.and(List.of(rows, constraint)),
        indexed);
  }

  boolean hasUnprovenFiles() {
    return chosen.intersects(files.unproven());
  }

  /** See {@link TableFiles#asClaimed}. */
  Selection asClaimed() {
    return new Selection(files.asClaimed(), chosen, rows, indexed);
  }

  Selection keep(BitSet some) {
    return new Selection(files, some, rows, indexed);
  }

  /** The chosen files in which every row passes all of {@code conjuncts}. */
  public BitSet covered(List<Conjunct> conjuncts) {
    BitSet covered = chosen;
    for (Conjunct conjunct : conjuncts) {
      BitSet passing = (BitSet) files.mustMatch(conjunct.bracket().must(), covered).clone();
      if (!conjunct.bracket().isExact()) {
        passing.or(PartitionTests.mustPass(conjunct.expression(), files, covered));
      }
      covered = passing;
    }
    return covered;
  }

  static int fileCount(List<Selection> parts) {
    return parts.stream().mapToInt(Selection::fileCount).sum();
  }

  public int fileCount() {
    return chosen.cardinality();
  }

  static long bytes(List<Selection> parts) {
    return parts.stream().mapToLong(Selection::bytes).sum();
  }

  public long bytes() {
    return files.bytes(chosen);
  }

  /** Sums a measure of the tables that the parts are chosen from. */
  static long total(List<Selection> parts, ToLongFunction<TableFiles> measure) {
    return parts.stream().map(Selection::files).mapToLong(measure).sum();
  }
}
