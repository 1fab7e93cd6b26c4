package dev.turnout.delta.small;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Internals;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.DeltaMergeAction;
import org.apache.spark.sql.catalyst.plans.logical.DeltaMergeIntoClause;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.ResolvedHint;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.GenerateIdentityValues;
import org.apache.spark.sql.delta.actions.FileAction;
import org.apache.spark.sql.delta.commands.MergeIntoCommand;
import org.apache.spark.sql.delta.commands.merge.MergeIntoMaterializeSource;
import org.apache.spark.sql.delta.commands.merge.MergeIntoMaterializeSourceReason;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.immutable.Seq;

/** Holds a small MERGE's source on the driver, and finds the target's rows that it matches. */
public final class MergeSearch {
  /**
   * What was found.
   *
   * @param rows the matching rows, or null if the step that writes must read their files again
   */
  public record Found(TouchedFiles files, @Nullable LogicalPlan rows, long sourceRows) {}

  private static final String MARK = "_turnout_held";

  private final MergeIntoCommand command;
  private final SmallTransaction transaction;
  private final RowSearch search;
  private final SparkSession spark;
  private @Nullable LocalRelation source;

  public MergeSearch(MergeIntoCommand command, SmallTransaction transaction, RowSearch search) {
    this.command = command;
    this.transaction = transaction;
    this.search = search;
    this.spark = transaction.table.session();
  }

  /**
   * Gives the command its source, held on the driver if it is small. {@code byDelta} prepares it as
   * Delta does, so that a source which may turn out large is not evaluated twice.
   */
  public void prepareSource(Runnable byDelta) {
    boolean hasFewRows = search.hasFewRows(command.source());
    if (hasFewRows) {
      hold(command.source());
    }
    if (source == null) {
      byDelta.run();
      if (!hasFewRows) {
        hold(command.getMergeSource().df().queryExecution().analyzed());
      }
    }
  }

  /** Evaluates the columns of a source that the statement reads, as Delta does to store them. */
  private void hold(LogicalPlan plan) {
    List<Attribute> columns =
        Scalas.<Attribute>list(plan.output()).stream()
            .filter(command.references()::contains)
            .toList();
    source =
        TargetSearch.orLeaveToDelta(
                () -> search.rowsOf(frame(new Project(Scalas.seq(columns), plan))))
            .map(rows -> marked(columns, rows))
            .orElse(null);
    if (source != null) {
      // One task writes one file, but a user's function may be slow enough to need every core.
      boolean isQuick =
          command.expressions().forall(tree -> !tree.exists(part -> !isBuiltIn(part)));
      setSource(
          command,
          new MergeIntoMaterializeSource.MergeSource(
              frame(isQuick ? new Repartition(1, false, source) : source),
              true,
              MergeIntoMaterializeSourceReason.MATERIALIZE_ALL()));
    }
  }

  private static boolean isBuiltIn(Expression part) {
    return part instanceof DeltaMergeIntoClause
        || part instanceof DeltaMergeAction
        || part instanceof GenerateIdentityValues
        || ExprTraits.isSparksOwn(part);
  }

  /**
   * Adds a column that no user's plan has. Or a cached Dataset of the same rows would stand in for
   * these, and Delta refuses a source that is cached.
   */
  private static LocalRelation marked(List<Attribute> columns, List<InternalRow> rows) {
    List<Attribute> all = new ArrayList<>(columns);
    all.add(
        Exprs.alias(Exprs.nullOf(new StructType().add(MARK, DataTypes.BooleanType)), MARK)
            .toAttribute());
    InternalRow mark = new GenericInternalRow(1);
    return Exprs.relation(all, Lists.transform(rows, row -> new JoinedRow(row, mark)));
  }

  private static void setSource(
      MergeIntoCommand command, MergeIntoMaterializeSource.MergeSource source) {
    command.org$apache$spark$sql$delta$commands$merge$MergeIntoMaterializeSource$$mergeSource_$eq(
        Option.apply(source));
  }

  /** Returns the matches, or empty if Delta's own steps must find them. */
  public Optional<Found> find(boolean onlyInserts, boolean writesVectors) {
    LocalRelation held = source;
    if (held == null) {
      return Optional.empty();
    }
    // Only Delta's scan gives row ids, and copy-on-write needs the files' other rows.
    boolean keepsRows =
        onlyInserts || (writesVectors && !transaction.table.supportsFeature("rowTracking"));
    List<Expression> values =
        keepsRows ? values(!onlyInserts && command.isCdcEnabled(transaction)) : List.of();
    return TargetSearch.orLeaveToDelta(
        () ->
            TargetSearch.find(
                    transaction,
                    search,
                    command.target(),
                    scan -> join(held, scan, onlyInserts),
                    changes(),
                    values,
                    onlyInserts)
                .flatMap(
                    matches ->
                        TouchedFiles.of(transaction.table, matches)
                            .map(
                                files ->
                                    new Found(
                                        files,
                                        keepsRows ? rows(matches) : null,
                                        held.data().size()))));
  }

  /** A MERGE that only inserts may match a row many times, and needs it once. */
  private LogicalPlan join(LocalRelation held, LogicalPlan target, boolean onlyInserts) {
    return new Join(
        target,
        broadcast(held),
        onlyInserts ? LeftSemi$.MODULE$ : Inner$.MODULE$,
        Option.apply(command.condition()),
        JoinHint.NONE());
  }

  private Expression changes() {
    return command.matchedClauses().isEmpty()
        ? Literal.FalseLiteral()
        : command.clauseDisjunction(Scalas.seq(Scalas.list(command.matchedClauses())));
  }

  /** Returns the target's columns, with NULL for each that neither a clause nor the feed reads. */
  private List<Expression> values(boolean hasFeed) {
    return Scalas.<Attribute>list(command.target().output()).stream()
        .<Expression>map(
            column ->
                hasFeed || command.references().contains(column)
                    ? column
                    : Exprs.nullOf(column.dataType()))
        .toList();
  }

  private @Nullable LogicalPlan rows(Matches matches) {
    List<Attribute> columns =
        Scalas.list(Scalas.map(command.target().output(), column -> column.withNullability(true)));
    return matches.values().map(rows -> broadcast(Exprs.relation(columns, rows))).orElse(null);
  }

  /** Takes a step of the command on the rows that were found, in the place of their files. */
  public Seq<FileAction> on(Found found, Function<MergeIntoCommand, Seq<FileAction>> step) {
    if (found.rows == null) {
      return step.apply(command);
    }
    MergeIntoCommand copy = Internals.copy(command, "target", found.rows);
    setSource(copy, command.getMergeSource());
    Seq<FileAction> written = step.apply(copy);
    Scalas.javaMap(copy.metrics()).forEach((name, own) -> command.metrics().apply(name).merge(own));
    return written;
  }

  private static LogicalPlan broadcast(LocalRelation rows) {
    return new ResolvedHint(rows, new HintInfo(Option.apply(BROADCAST$.MODULE$)));
  }

  private Dataset<Row> frame(LogicalPlan plan) {
    return Dataset$.MODULE$.ofRows(spark, plan);
  }
}
