package dev.turnout.scan;

import com.google.common.base.Preconditions;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.predicate.Shape;
import dev.turnout.predicate.SignedZeros;
import dev.turnout.read.plan.ReadColumns;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.read.plan.RowTest;
import java.time.ZoneId;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/**
 * What a query wants of a table. Any access path can serve it, so adding to one commits to nothing.
 *
 * @param output the columns to produce
 * @param zone the session's, in which partition values are read
 * @param stated the filter as the query put it, before any rule changed it
 */
public record ScanRequest(
    LayoutSet layouts,
    StructType output,
    ZoneId zone,
    ScanFilter filter,
    ScanFilter stated,
    Goal goal,
    List<RuntimeFilter> runtimeFilters) {

  public ScanRequest {
    Preconditions.checkArgument(
        !goal.needsWholeFilter() || runtimeFilters.isEmpty(),
        "A goal needs the whole filter before the scan runs");
  }

  public static ScanRequest of(LayoutSet layouts, StructType output, List<Expression> predicates) {
    ScanFilter filter = layouts.filterOf(predicates);
    return new ScanRequest(
        layouts, output, layouts.table().zone(), filter, filter, Goal.ALL_ROWS, List.of());
  }

  public ScanRequest withFilter(ScanFilter other) {
    return new ScanRequest(layouts, output, zone, other, stated, goal, runtimeFilters);
  }

  public ScanRequest withGoal(Goal other) {
    return new ScanRequest(layouts, output, zone, filter, stated, other, runtimeFilters);
  }

  public ScanRequest withOutput(StructType columns) {
    return new ScanRequest(layouts, columns, zone, filter, stated, goal, runtimeFilters);
  }

  public ScanRequest adding(RuntimeFilter added) {
    return new ScanRequest(
        layouts,
        output,
        zone,
        filter,
        stated,
        goal,
        Stream.concat(runtimeFilters.stream(), Stream.of(added)).toList());
  }

  /** Returns about what share of a row's width is read, as Spark scales a projection. */
  public double shareOfColumns() {
    return (8.0 + output.defaultSize()) / (8.0 + layouts.schema().defaultSize());
  }

  /** Returns about what share of the columns that it reads are filtered or ordered by. */
  public double shareOfKeys() {
    ToIntFunction<Column> width = column -> column.type().dataType().defaultSize();
    // A scan that has a list of keys decodes just their column before the others.
    double keys =
        Maps.filterValues(
                filter.may().domains(), domain -> domain != null && RowFilter.namesKeys(domain))
            .keySet()
            .stream()
            .mapToInt(width)
            .min()
            .orElseGet(
                () ->
                    Streams.concat(
                            filter.columns().stream(),
                            goal.columns().stream(),
                            filter.may().searches().map(Constraint.Holds::column))
                        .distinct()
                        .mapToInt(width)
                        .sum());
    return CostModel.keyShare(keys, output.defaultSize());
  }

  public CostModel costs() {
    return CostModel.of(layouts.table().session());
  }

  /** Returns the cost model for indexes, which has no gates if the query names an index. */
  public CostModel indexCosts() {
    return layouts.index() == null ? costs() : costs().withoutGates();
  }

  public SQLConf conf() {
    return layouts.table().conf();
  }

  /**
   * Returns the paths that can produce the request's columns and the rows that stock Spark would.
   */
  public List<AccessPath> choices() {
    if (layouts.choices().size() > 1
        && layouts.byDefault().produces(output)
        && SignedZeros.matterTo(filter)) {
      return List.of(layouts.byDefault());
    }
    return layouts.choices().stream().filter(path -> path.produces(output)).toList();
  }

  /** Returns what a path would read, with statistics for the {@code withStats} columns as well. */
  public Candidate via(AccessPath path, Column... withStats) {
    Set<Column> columns = new HashSet<>(List.of(withStats));
    columns.addAll(filter.columns());
    columns.addAll(goal.columns());
    runtimeFilters.forEach(runtime -> columns.addAll(runtime.columns()));
    return new Candidate(path, this, columns);
  }

  Selection matchingIn(TableFiles files) {
    Selection matching =
        new Selection(files, files.all(), Constraint.TRUE, FileScan.INSTANCE).where(filter);
    // A plain table gets Delta's own generated filters instead, as it would without Turnout.
    return layouts.isProxy() ? GeneratedPartitions.prune(matching) : matching;
  }

  /** Whether some path might read less than all of its files. */
  public boolean canPrune() {
    return filter.may().isSelective()
        || !goal.columns().isEmpty()
        || filter.conjuncts().stream()
            .filter(conjunct -> conjunct.shape() != Shape.NOT_NULL)
            .flatMap(conjunct -> Exprs.columnNames(conjunct.expression()).stream())
            .anyMatch(
                name ->
                    layouts.paths().stream()
                        .anyMatch(path -> path.target().table().isPartitionColumn(name)));
  }

  /** The conjuncts that a table's reader applies before it decodes the other columns. */
  public List<Conjunct> tested(ScanFilter whole, DeltaSnapshot table) {
    StructType stored = ReadColumns.inFiles(table, output);
    // Joins add IS NOT NULL, which drops too few rows to pay unless they are being counted.
    return whole.conjuncts().stream()
        .filter(conjunct -> conjunct.shape() != Shape.NOT_NULL || goal.countsRows())
        .filter(conjunct -> Settings.RANGES.in(conf()) && RowTest.canTest(conjunct, stored))
        .toList();
  }
}
