package dev.turnout.rules.summary;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import dev.turnout.catalyst.Exprs;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.index.search.IndexView;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.SharedScans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.rules.ranges.AnswerFromStatistics;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Target;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * Answers an aggregate from a summary's entries, and from the rows that the summary lacks.
 *
 * <pre>{@code
 * Aggregate [day] sum(ms)   ==>   Aggregate [day] sum(if(entry, total, ms))
 *   Project to_date(ts)             Project if(entry, to_date(hour), to_date(ts))
 *     Filter ts >= '09:20'            Union
 *       TurnoutRelation                 Filter hour > '09:00' (the summary's entries)
 *                                       Filter ts >= '09:20' AND ts < '10:00' (their files)
 *                                       Filter ts >= '09:20' (the other files)
 * }</pre>
 *
 * Filters, joins and ROLLUP may lie between, if they read of this table only what its keys give.
 *
 * <p>Sound because each row that passes the scan's filter is either read or in one entry that is,
 * never both ({@link Division}). The rows of an entry agree on all that the operators above read of
 * them, so those do to the entry what they would do to each row ({@link MixedRows}). The aggregate
 * then takes from an entry what it would have taken from its rows ({@link MergedCall}).
 */
public final class AnswerFromSummary {
  private static final String NAME = "summary";

  /** An aggregate's plan by one summary. */
  private record Answer(
      String summary, FactPath path, Division division, Supplier<LogicalPlan> plan) {
    double saving() {
      return path.cost() - division.cost();
    }
  }

  private final Planning planning;
  private final Supplier<SharedScans> shared;

  private AnswerFromSummary(LogicalPlan root, Planning planning) {
    this.planning = planning;
    this.shared = Suppliers.memoize(() -> new SharedScans(root));
  }

  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    AnswerFromSummary rule = new AnswerFromSummary(plan, planning);
    return Plans.bottomUp(
        plan, node -> node instanceof Aggregate aggregate ? rule.rewrite(aggregate) : node);
  }

  private LogicalPlan rewrite(Aggregate aggregate) {
    List<FactPath> paths = FactPath.under(aggregate);
    List<Answer> answers = new ArrayList<>();
    paths.forEach(path -> addAnswers(aggregate, path, answers));
    answers.removeIf(answer -> !pays(aggregate, answer));
    if (answers.isEmpty()) {
      paths.forEach(
          path ->
              SummaryNeed.of(aggregate, path)
                  .ifPresent(need -> planning.needs().summary(path.scan(), need)));
      return aggregate;
    }
    answers.sort(Comparator.comparingDouble(Answer::saving).reversed());
    Answer best = answers.remove(0);
    answers.forEach(
        other -> decline(other.path, other.summary, "would cost more than " + best.summary));
    planning.fired(
        NAME, best.path.scan().name(), String.join("; ", best.division.entries().explain()));
    return best.plan.get();
  }

  private void decline(FactPath path, String summary, @Nullable String why) {
    planning.declined(NAME, path.scan().name(), summary + " " + why);
  }

  private void addAnswers(Aggregate aggregate, FactPath path, List<Answer> answers) {
    ScanRequest request = path.scan().request();
    String forced = request.layouts().index();
    for (AccessPath own : request.choices()) {
      // Summaries lie with a proxy's primary, and a follower's version is confirmed only for a
      // scan.
      if (request.layouts().forced() || !own.isOneTable() || own.target().repair() != null) {
        continue;
      }
      IndexStore store = IndexStore.of(own.target().table());
      for (IndexDefinition summary : store.definitions().values()) {
        try {
          if (summary.totalsRows()
              && (forced == null || summary.name().equalsIgnoreCase(forced.strip()))) {
            answers.add(
                answer(
                    aggregate, path, own.target(), viewOf(summary, store, own.target().table())));
          }
        } catch (Lack lack) {
          decline(path, summary.name(), lack.getMessage());
        }
      }
    }
  }

  private static IndexView viewOf(IndexDefinition summary, IndexStore store, DeltaSnapshot table)
      throws Lack {
    Index.Binding binding = Index.bind(summary, table);
    Index bound = binding.index();
    if (bound == null) {
      throw new Lack("cannot serve, since " + binding.problem());
    }
    return IndexView.of(bound, store, table);
  }

  /**
   * Whether any plain rows come depends on the totals that are read, so a plan without them is
   * tried first.
   */
  private Answer answer(Aggregate aggregate, FactPath path, Target target, IndexView view)
      throws Lack {
    if (path.isJoined() && shared.get().includeLeafOf(path.scan())) {
      throw new Lack("cannot serve a scan by which Spark prunes another table's partitions");
    }
    StoredValues stored = new StoredValues(view.index(), target.table());
    MixedRows entries = new MixedRows(path, stored, path.isPadded());
    Aggregate ofEntries = restated(aggregate, entries);
    AttributeSet read = entries.readBy(ofEntries);
    for (AttributeReference column : Iterables.filter(path.scan().columns(), read::contains)) {
      read = read.$plus$plus(stored.fromKeys(column).map(Expression::references).orElse(read));
    }
    Division division = new Division.Planner(path, target, view, stored).cheapest(read);
    boolean isSame = path.isPadded() || division.plain().isEmpty();
    MixedRows rows = isSame ? entries : new MixedRows(path, stored, true);
    Aggregate top = isSame ? ofEntries : restated(aggregate, rows);
    return new Answer(view.index().name(), path, division, () -> planOf(top, rows, path, division));
  }

  /**
   * Rows are gathered below a join, which may multiply them, and else above any ROLLUP, which
   * forgets that they were.
   */
  private static LogicalPlan planOf(
      Aggregate top, MixedRows rows, FactPath path, Division division) {
    TurnoutRelation scan = path.scan();
    Function<AttributeSet, LogicalPlan> leaf = needed -> division.plan(scan, rows.stored(), needed);
    return path.isJoined()
        ? rows.under(top, leaf.andThen(all -> division.gathered(scan, all)))
        : rows.under(top, leaf).mapChildren(all -> division.gathered(scan, all));
  }

  private static Aggregate restated(Aggregate aggregate, MixedRows rows) throws Lack {
    List<Expression> groups = Scalas.list(aggregate.groupingExpressions());
    List<Expression> keys = new ArrayList<>();
    for (Expression group : groups) {
      keys.add(rows.required(group));
    }
    Map<Expression, Expression> merged = new HashMap<>();
    for (AggregateExpression call : Plans.calls(aggregate)) {
      merged.put(call, MixedRows.asNullable(MergedCall.of(call, rows), call));
    }
    Seq<NamedExpression> results =
        Scalas.map(
            aggregate.aggregateExpressions(),
            result -> {
              Expression before = Exprs.unaliased((Expression) result);
              Expression after = restated(before, groups, keys, merged);
              return after.equals(before) ? result : Exprs.standIn(after, result);
            });
    return new Aggregate(Scalas.seq(keys), results, aggregate.child(), aggregate.hint());
  }

  private static Expression restated(
      Expression node,
      List<Expression> groups,
      List<Expression> keys,
      Map<Expression, Expression> merged) {
    int group = node.foldable() ? -1 : Iterables.indexOf(groups, node::semanticEquals);
    if (group >= 0) {
      return keys.get(group).equals(groups.get(group)) ? node : keys.get(group);
    }
    return node instanceof AggregateExpression
        ? Objects.requireNonNull(merged.get(node))
        : node.mapChildren(child -> restated(child, groups, keys, merged));
  }

  private boolean pays(Aggregate aggregate, Answer answer) {
    ScanRequest request = answer.path.scan().request();
    CostModel costs = request.indexCosts();
    double cost = (double) answer.division.cost();
    boolean prefersStatistics =
        request.layouts().index() == null
            && AnswerFromStatistics.candidate(aggregate, planning)
                .filter(
                    rest ->
                        rest.fileCount() == 0
                            || (rest.fileCount() < rest.matchingFileCount()
                                && !costs.summaryPays(cost, (double) rest.cost())))
                .isPresent();
    boolean pays = !prefersStatistics && costs.summaryPays(cost, answer.path.cost());
    if (!pays) {
      decline(
          answer.path,
          answer.summary,
          prefersStatistics
              ? "would cost more than the files' statistics"
              : "would not cost clearly less than the table");
    }
    return pays;
  }
}
