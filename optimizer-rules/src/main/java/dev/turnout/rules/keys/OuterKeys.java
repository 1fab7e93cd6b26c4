package dev.turnout.rules.keys;

import com.google.common.collect.Streams;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.KeyType;
import dev.turnout.jobs.Jobs;
import dev.turnout.rules.driver.OnDriverExec;
import dev.turnout.rules.plan.JoinRange;
import dev.turnout.support.Scalas;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.SparkThrowable;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** The keys of a join's outer side, found by running a copy of it. */
public final class OuterKeys extends Captured<List<KeySummary>> implements KeySource {
  /** More summaries than this are merged on executors first. */
  private static final int MAX_COLLECTED_SUMMARIES = 8;

  private final KeySummary.Limits limits;

  public OuterKeys(KeySummary.Limits limits) {
    this.limits = limits;
  }

  /**
   * Runs an analysed query at once, and returns a summary of each of {@code keys} over its rows.
   */
  public static List<KeySummary> of(
      LogicalPlan query, List<Expression> keys, KeySummary.Limits limits, SparkSession session) {
    QueryExecution execution =
        session
            .sessionState()
            .executePlan(
                new Project(
                    Scalas.seq(keys.stream().map(key -> Exprs.alias(key, "key")).toList()), query),
                CommandExecutionMode.SKIP());
    List<Expression> bound =
        IntStream.range(0, keys.size())
            .<Expression>mapToObj(i -> new BoundReference(i, keys.get(i).dataType(), true))
            .toList();
    return SQLExecution.withNewExecutionId(
        execution,
        Option.empty(),
        () -> new OuterKeys(limits).collect(execution.executedPlan(), bound));
  }

  @Override
  protected DataType resultType() {
    return DataTypes.BooleanType;
  }

  @Override
  protected List<KeySummary> collect(SparkPlan input, List<Expression> keys) {
    Optional<InternalRow[]> local = OnDriverExec.rowsWithoutJob(input);
    if (local.isPresent()) {
      return summarize(List.of(local.get()).iterator(), keys, limits);
    }
    KeySummary.Limits sent = limits;
    JavaRDD<List<KeySummary>> parts =
        input
            .execute()
            .toJavaRDD()
            .mapPartitions(rows -> List.of(summarize(rows, keys, sent)).iterator());
    return parts.getNumPartitions() > MAX_COLLECTED_SUMMARIES
        ? Jobs.treeReduce(parts, OuterKeys::merge)
        : Jobs.collect(parts).stream()
            .reduce(summarize(Collections.emptyIterator(), keys, limits), OuterKeys::merge);
  }

  /** Returns a summary of each key over the rows, stopping early once all have given up. */
  static List<KeySummary> summarize(
      Iterator<InternalRow> rows, List<Expression> keys, KeySummary.Limits limits) {
    List<KeySummary> summaries = keys.stream().map(key -> new KeySummary(limits)).toList();
    List<KeyType> types = keys.stream().map(key -> KeyType.of(key.dataType())).toList();
    try {
      for (boolean wanted = true; wanted && rows.hasNext(); ) {
        InternalRow row = rows.next();
        wanted = false;
        for (int i = 0; i < keys.size(); i++) {
          add(summaries.get(i), keys.get(i), types.get(i), row);
          wanted |= !summaries.get(i).hasGivenUp();
        }
      }
    } catch (RuntimeException failure) {
      if (!(failure instanceof SparkThrowable)) {
        throw failure;
      }
      // The query itself reports a bad value, if it ever gets as far as this row.
      summaries.forEach(KeySummary::giveUp);
    }
    return summaries;
  }

  private static void add(KeySummary summary, Expression key, KeyType type, InternalRow row) {
    Object value;
    try {
      value = summary.hasGivenUp() ? null : key.eval(row);
    } catch (Exception failure) {
      // The failure is not raised, since the join may never evaluate the key for this row.
      summary.giveUp();
      return;
    }
    if (value instanceof InternalRow bounds) {
      summary.addRange(JoinRange.span(bounds, (StructType) type.dataType()));
    } else {
      summary.add(value == null ? null : type.encode(value));
    }
  }

  private static List<KeySummary> merge(List<KeySummary> left, List<KeySummary> right) {
    Streams.forEachPair(left.stream(), right.stream(), KeySummary::addAll);
    return left;
  }

  @Override
  protected List<InternalRow> result(List<KeySummary> collected) {
    return List.of(new GenericInternalRow(new Object[] {true}));
  }

  @Override
  public Optional<List<KeySummary>> summaries() {
    return value();
  }
}
