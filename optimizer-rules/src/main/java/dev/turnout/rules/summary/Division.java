package dev.turnout.rules.summary;

import com.google.common.collect.Iterables;
import dev.turnout.catalyst.Exprs;
import dev.turnout.cost.CostModel;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.index.Index;
import dev.turnout.index.IndexKey;
import dev.turnout.index.search.IndexView;
import dev.turnout.predicate.Conjunct;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Slicing;
import dev.turnout.scan.Target;
import dev.turnout.scan.exec.SummaryScan;
import dev.turnout.scan.goals.OnlyFiles;
import dev.turnout.scan.index.SummaryRead;
import dev.turnout.support.BitSets;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.DynamicPruning;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;

/**
 * A scan's rows, divided between a summary's entries and scans of the table.
 *
 * @param tests the filter on the entries
 * @param plain the scans of the files that the summary does not serve, and of the edges of a range
 */
record Division(SummaryScan entries, List<Expression> tests, List<Plain> plain) {
  /** A scan of the table, and its filter. */
  record Plain(List<Expression> conjuncts, ScanRequest request, Route route) {}

  /** Divides the rows in each way that the summary allows. */
  static final class Planner {
    private final FactPath path;
    private final Target target;
    private final IndexView view;
    private final StoredValues stored;
    private final List<Expression> tests = new ArrayList<>();

    /** The conjuncts that the keys cannot decide. */
    private final List<Conjunct> undecided = new ArrayList<>();

    Planner(FactPath path, Target target, IndexView view, StoredValues stored) throws Lack {
      this.path = path;
      this.target = target;
      this.view = view;
      this.stored = stored;
      ScanRequest request = path.scan().request();
      for (Expression conjunct : path.conjuncts()) {
        // Dynamic pruning drops only what a join above would.
        if (!(conjunct instanceof DynamicPruning)) {
          Optional<Expression> known = stored.fromKeys(conjunct);
          known.ifPresent(tests::add);
          if (known.isEmpty()) {
            undecided.add(
                request
                    .filter()
                    .find(conjunct, request.layouts().schema())
                    .orElseThrow(() -> lackOf(conjunct)));
          }
        }
      }
    }

    private static Lack lackOf(Expression conjunct) {
      return Lack.of("a key for the filter", conjunct);
    }

    /** Returns the cheapest division, for operators that read some of the stored columns. */
    Division cheapest(AttributeSet read) throws Lack {
      Constraint proviso = stored.proviso();
      Selection matching =
          path.scan()
              .request()
              .via(target, proviso.domains().keySet().toArray(Column[]::new))
              .matching()
              .get(0);
      if (!matching.files().isComplete() || matching.chosen().isEmpty()) {
        throw new Lack(
            matching.chosen().isEmpty()
                ? "is not needed, since no file matches"
                : "cannot serve, since the table's file list is too large");
      }
      Selection regular = matching.keep(matching.files().mustMatch(proviso, matching.chosen()));
      List<WholeBuckets> ways =
          new ArrayList<>(List.of(new WholeBuckets(List.of(), List.of(), List.of())));
      WholeBuckets.of(undecided, stored, path.scan()).ifPresent(ways::add);
      return ways.stream()
          .flatMap(way -> divided(matching, regular, way, read).stream())
          .min(Comparator.comparingLong(Division::cost))
          .orElseThrow(
              () ->
                  regular.chosen().isEmpty()
                      ? new Lack(
                          "has buckets that may not nest in the query's, given how this zone's clocks have changed")
                      : undecided.stream()
                          .filter(
                              own ->
                                  regular.allPassing(List.of(own)).isEmpty()
                                      && !Iterables.getLast(ways).settled().contains(own))
                          .findFirst()
                          .map(own -> lackOf(own.expression()))
                          .orElseGet(
                              () ->
                                  new Lack(
                                      "has current totals of none of the files that may match")));
    }

    /** A file is served only if the buckets or its statistics settle each undecided conjunct. */
    private Optional<Division> divided(
        Selection matching, Selection regular, WholeBuckets buckets, AttributeSet read) {
      List<Expression> all = Stream.concat(buckets.entries().stream(), tests.stream()).toList();
      BitSet wanted =
          regular.allPassing(
              undecided.stream().filter(own -> !buckets.settled().contains(own)).toList());
      AttributeSet columns = read.$plus$plus(Exprs.and(all).references()).$plus(stored.rows());
      CostModel costs = path.scan().request().indexCosts();
      SummaryRead entries =
          SummaryRead.of(
              view,
              matching.files(),
              wanted,
              domainsOf(all),
              DataTypeUtils.fromAttributes(Scalas.seq(stored.among(columns))),
              costs);
      if (entries.served().isEmpty()) {
        return Optional.empty();
      }
      List<Plain> plain = new ArrayList<>();
      BitSet unserved = BitSets.minus(matching.chosen(), entries.served());
      if (!unserved.isEmpty()) {
        plain.add(scanOf(matching.keep(unserved), List.of()));
        // A log that lists one file twice gives both one identity.
        if (plain.get(0).route.candidate().fileCount() != unserved.cardinality()) {
          return Optional.empty();
        }
      }
      if (!buckets.edges().isEmpty()) {
        plain.add(scanOf(matching.keep(entries.served()), buckets.edges()));
      }
      plain.removeIf(scan -> scan.route.candidate().fileCount() == 0);
      return Optional.of(new Division(new SummaryScan(entries, costs), all, plain));
    }

    /** Returns the values that a filter on the entries leaves each key. */
    private Map<Column, Domain> domainsOf(List<Expression> conjuncts) {
      Index summary = view.index();
      Map<Column, Domain> found =
          ScanFilter.of(conjuncts, summary.schema(), target.table().conf()).may().domains();
      Map<Column, Domain> domains = new HashMap<>();
      for (IndexKey key : summary.keys()) {
        Optional.ofNullable(found.get(new Column(key.stored().path(), key.stored().type())))
            .ifPresent(domain -> domains.put(key.column(), domain));
      }
      return domains;
    }

    private Plain scanOf(Selection files, List<Expression> more) {
      ScanRequest whole = path.scan().request();
      LayoutSet layouts = whole.layouts().within(target);
      ScanRequest request =
          new ScanRequest(
              layouts,
              whole.output(),
              whole.zone(),
              whole.filter().and(layouts.filterOf(more)),
              whole.stated(),
              OnlyFiles.of(files.files(), files.chosen()),
              List.of());
      return new Plain(
          Stream.concat(path.conjuncts().stream(), more.stream()).toList(),
          request,
          Route.of(request));
    }
  }

  long cost() {
    return entries.estimate().cost()
        + plain.stream().mapToLong(scan -> scan.route.candidate().cost()).sum();
  }

  /**
   * Returns the entries and the plain rows as one plan, which has those of the {@code needed}
   * attributes that it can.
   */
  LogicalPlan plan(TurnoutRelation scan, StoredValues stored, AttributeSet needed) {
    List<NamedExpression> ofEntry = new ArrayList<>();
    List<NamedExpression> ofRow = new ArrayList<>();
    for (AttributeReference column : Iterables.filter(scan.columns(), needed::contains)) {
      Expression value =
          stored
              .fromKeys(column)
              .map(key -> MixedRows.asNullable(key, column))
              .orElse(Exprs.nullOf(column.dataType()));
      ofEntry.add(Exprs.standIn(value, column));
      ofRow.add(column);
    }
    for (AttributeReference column : stored.among(needed)) {
      ofEntry.add(column);
      ofRow.add(Exprs.alias(Exprs.nullOf(column.dataType()), column.name()));
    }
    boolean isOneTask = isOneTask(scan);
    LogicalPlan leaf =
        scan.toV2(
            isOneTask ? entries.inOneTask() : entries,
            Scalas.seq(
                Arrays.stream(entries.readSchema().fieldNames()).map(stored::column).toList()));
    List<LogicalPlan> parts =
        new ArrayList<>(List.of(new Project(Scalas.seq(ofEntry), Plans.filter(tests, leaf))));
    for (Plain own : plain) {
      ScanPlan read =
          new ScanPlan(own.request, own.route, Map.of(), isOneTask ? Slicing.SINGLE : null);
      parts.add(new Project(Scalas.seq(ofRow), Plans.filter(own.conjuncts, scan.with(read))));
    }
    return parts.size() == 1 ? parts.get(0) : new Union(Scalas.seq(parts), false, false);
  }

  private boolean isOneTask(TurnoutRelation scan) {
    double rows =
        entries.estimate().likely().rows()
            + plain.stream()
                .mapToDouble(own -> own.route.candidate().estimate().most().rows())
                .sum();
    return scan.request().costs().mergesInOneTask((double) cost(), rows);
  }

  /**
   * Puts a plan over these rows into one partition if they are few, which spares the shuffles above
   * it.
   */
  LogicalPlan gathered(TurnoutRelation scan, LogicalPlan rows) {
    return isOneTask(scan) ? new Repartition(1, false, rows) : rows;
  }
}
