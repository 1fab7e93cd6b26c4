package dev.turnout.delta.dml;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Internals;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.small.RowSearch;
import dev.turnout.support.Scalas;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockLength;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockStart;
import org.apache.spark.sql.catalyst.expressions.InputFileName;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.DeltaMergeIntoClause;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaOperations;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.commands.DeletionVectorUtils$;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.files.TahoeFileIndex;
import org.apache.spark.sql.delta.sources.DeltaSQLConf;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.immutable.Seq;

/** One of Delta's MERGE commands, before it runs. */
public final class Merge {
  final MergeIntoCommand command;

  /** The DELETE or UPDATE that this MERGE commits and reports as, or null for a real MERGE. */
  private final @Nullable RowChange change;

  /** What runs the queries of a small write, or null if Delta's steps find the rows. */
  final @Nullable RowSearch search;

  Merge(MergeIntoCommand command, @Nullable RowChange change) {
    this(command, change, null);
  }

  private Merge(MergeIntoCommand command, @Nullable RowChange change, @Nullable RowSearch search) {
    this.command = command;
    this.change = change;
    this.search = search;
  }

  /**
   * Returns the MERGE that a plan is, if it has exactly Delta's class. A subclass is another
   * extension's, and may run differently.
   */
  public static Optional<Merge> of(LogicalPlan plan) {
    return plan.getClass() == MergeIntoCommand.class
        ? Optional.of(new Merge((MergeIntoCommand) plan, null))
        : Optional.empty();
  }

  public LogicalPlan source() {
    return command.source();
  }

  public LogicalPlan target() {
    return command.target();
  }

  public Expression condition() {
    return command.condition();
  }

  /**
   * Returns the condition of the WHEN NOT MATCHED BY SOURCE clauses, or empty if there are none.
   */
  public Optional<Expression> whenUnmatched() {
    return Optional.of(Scalas.list(command.notMatchedBySourceClauses()))
        .filter(clauses -> !clauses.isEmpty())
        .map(
            clauses ->
                Exprs.or(
                    clauses.stream()
                        .map(
                            clause ->
                                Scalas.optional(clause.condition()).orElse(Literal.TrueLiteral()))
                        .toList()));
  }

  public boolean namesFiles() {
    return Stream.<Class<?>>of(
            InputFileName.class, InputFileBlockStart.class, InputFileBlockLength.class)
        .anyMatch(kind -> !Exprs.findAll(command.expressions(), kind).isEmpty());
  }

  /** The target as it was last seen. The statement may run on a later version. */
  public DeltaSnapshot table() {
    return new DeltaSnapshot(
        command.targetFileIndex().deltaLog().unsafeVolatileSnapshot(), command.catalogTable());
  }

  /** False if the session tells Delta to evaluate even an unstable source anew for each scan. */
  public boolean holdsUnstableSource() {
    return !command
        .conf()
        .getConf(DeltaSQLConf.MERGE_MATERIALIZE_SOURCE())
        .equalsIgnoreCase("none");
  }

  /** Whether Delta would scan a source that is not proved stable, as it scans it only once. */
  public boolean scansUnstableSource(SparkSession spark) {
    return onlyInserts()
        && !(Boolean) command.shouldMaterializeSource(spark, source(), true)._1()
        && (Boolean) command.shouldMaterializeSource(spark, source(), false)._1();
  }

  /**
   * Evaluates the source as Delta does for other merges, and runs this one with those rows. That is
   * before the transaction, so the source must not read the target.
   */
  public Seq<Row> withSourceHeld(SparkSession spark, Function<Merge, Seq<Row>> run) {
    return command.runWithMaterializedSourceLostRetries(
        spark,
        command.targetDeltaLog(),
        command.metrics(),
        same -> {
          prepareSource(spark, false);
          return run.apply(
              new Merge(Internals.copy(command, "source", new MergeSteps(this).source()), null));
        });
  }

  /** Returns this MERGE with the steps of a small write, which fall back on Delta's. */
  public Merge asSmall(RowSearch search) {
    return new Merge(command, change, search);
  }

  public Seq<Row> run(SparkSession spark) {
    if (change != null) {
      return new ChangeByMerge(change, this, spark).run();
    }
    return search == null ? command.run(spark) : new SmallMerge(this, spark).run();
  }

  /** Does what Delta's command does once its transaction has ended. */
  void finish(SparkSession spark, LogicalPlan cachedAs) {
    command.sendDriverMetrics(spark, command.metrics());
    spark.sharedState().cacheManager().recacheByPlan(spark, cachedAs);
  }

  DeltaOperations.Merge operation() {
    return DeltaOperations.Merge$.MODULE$.apply(
        Option.apply(condition()),
        predicates(command.matchedClauses()),
        predicates(command.notMatchedClauses()),
        predicates(command.notMatchedBySourceClauses()));
  }

  private static <C extends DeltaMergeIntoClause> Seq<DeltaOperations.MergePredicate> predicates(
      Seq<C> clauses) {
    return Scalas.map(clauses, DeltaOperations.MergePredicate$.MODULE$::apply);
  }

  SparkSession writingSession(SparkSession spark, OptimisticTransaction transaction) {
    return change == null ? spark : MergeAliases.writingSession(spark, transaction);
  }

  /** Whether a leaf reads the table that this MERGE writes. */
  public boolean isTarget(LogicalPlan leaf) {
    return leaf instanceof LogicalRelation relation
        && relation.relation() instanceof HadoopFsRelation files
        && files.location() instanceof TahoeFileIndex index
        && index.deltaLog().isSameLogAs(command.targetDeltaLog());
  }

  void prepareSource(SparkSession spark, boolean onlyInserts) {
    command.prepareMergeSource(
        spark,
        source(),
        condition(),
        command.matchedClauses(),
        command.notMatchedClauses(),
        onlyInserts);
  }

  /** Whether Delta runs this MERGE as insert-only, in a single anti join. */
  boolean onlyInserts() {
    return command.isInsertOnly()
        && (Boolean) command.conf().getConf(DeltaSQLConf.MERGE_INSERT_ONLY_ENABLED());
  }

  boolean writesVectors(SparkSession spark, OptimisticTransaction transaction) {
    if (change == null) {
      return command.shouldWritePersistentDeletionVectors(spark, transaction);
    }
    return (Boolean)
            command
                .conf()
                .getConf(
                    change.deletes()
                        ? DeltaSQLConf.DELETE_USE_PERSISTENT_DELETION_VECTORS()
                        : DeltaSQLConf.UPDATE_USE_PERSISTENT_DELETION_VECTORS())
        && DeletionVectorUtils$.MODULE$.deletionVectorsWritable(
            transaction.snapshot(), Option.empty(), Option.empty());
  }

  public WriteExecution.Original original() {
    return new WriteExecution.Original(
        command,
        change == null ? command.nodeName() : change.deletes() ? "DeleteCommand" : "UpdateCommand");
  }
}
