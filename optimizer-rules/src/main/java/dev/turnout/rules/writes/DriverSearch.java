package dev.turnout.rules.writes;

import dev.turnout.cost.CostModel;
import dev.turnout.delta.small.Matches;
import dev.turnout.delta.small.RowSearch;
import dev.turnout.jobs.Jobs;
import dev.turnout.rules.driver.OnDriverExec;
import dev.turnout.rules.keys.RowBlocks;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.Rewritten;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.Route;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SparkPlan;
import scala.Option;

/** Runs a small write's queries, and brings to the driver no more than it can hold. */
record DriverSearch(Planning planning) implements RowSearch {
  @Override
  public boolean hasFewRows(LogicalPlan source) {
    return source.maxRows().exists(rows -> (Long) rows <= CostModel.maxHeldSourceRows())
        && Plans.nodes(source).stream().allMatch(Operator::isSparksOwn);
  }

  @Override
  public Optional<List<InternalRow>> rowsOf(Dataset<Row> source) {
    return run(source, plan -> withoutJob(plan).or(() -> fetch(plan)))
        .filter(rows -> rows.size() <= CostModel.maxHeldSourceRows())
        .filter(
            rows ->
                rows.stream().mapToLong(row -> ((UnsafeRow) row).getSizeInBytes()).sum()
                    <= CostModel.maxHeldBytes());
  }

  private Optional<List<InternalRow>> fetch(SparkPlan plan) {
    JavaRDD<InternalRow> rows = plan.execute().toJavaRDD();
    return rows.getNumPartitions() > planning.costs().maxSpooledTasks()
        ? Optional.empty()
        : RowBlocks.fetch(rows.mapPartitions(RowBlocks::pack), plan.output().size());
  }

  @Override
  public Optional<Matches> matchesOf(Dataset<Row> query, boolean needsValues) {
    boolean isSmall =
        Plans.leaves(Rewritten.toRun(query.queryExecution().optimizedPlan())).stream()
            .allMatch(
                leaf ->
                    leaf instanceof LocalRelation
                        || TurnoutRelation.scanOf(leaf)
                            .filter(scan -> isSmall(scan.route(), planning))
                            .isPresent());
    return isSmall
        ? Optional.of(run(query, plan -> gather(plan, needsValues)))
            .filter(all -> !all.hasGivenUp())
        : Optional.empty();
  }

  static boolean isSmall(Route route, Planning planning) {
    Estimate.Size likely = route.candidate().estimate().likely();
    return planning.costs().isSmallWrite(likely.files(), likely.rows());
  }

  private static Matches gather(SparkPlan plan, boolean needsValues) {
    int values = Matches.valueFields(plan.schema());
    Matches all = new Matches(CostModel.maxHeldBytes(), needsValues);
    Optional<List<InternalRow>> local = withoutJob(plan);
    if (local.isPresent()) {
      return all.addAll(local.get().iterator(), values);
    }
    JavaRDD<InternalRow> rows = plan.execute().toJavaRDD();
    long share = CostModel.heldBytesOfTask(rows.getNumPartitions());
    Jobs.collect(
            rows.mapPartitions(
                own -> List.of(new Matches(share, needsValues).addAll(own, values)).iterator()))
        .forEach(all::merge);
    return all;
  }

  private static <T> T run(Dataset<Row> query, Function<SparkPlan, T> work) {
    QueryExecution execution = query.queryExecution();
    return SQLExecution.withNewExecutionId(
        execution, Option.apply("smallWrite"), () -> work.apply(execution.executedPlan()));
  }

  private static Optional<List<InternalRow>> withoutJob(SparkPlan plan) {
    return OnDriverExec.rowsWithoutJob(plan).map(List::of);
  }
}
