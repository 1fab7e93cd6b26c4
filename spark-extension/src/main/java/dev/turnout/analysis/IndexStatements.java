package dev.turnout.analysis;

import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.errors.UserError;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.upkeep.Indexes;
import dev.turnout.procedures.IndexCalls;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.support.Scalas;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.plans.logical.CreateIndex;
import org.apache.spark.sql.catalyst.plans.logical.DropIndex;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Plans CREATE INDEX and DROP INDEX, which Spark parses and resolves, on Delta tables and proxies.
 */
public final class IndexStatements extends SparkStrategy {
  /**
   * The property that holds the keys as text, in a {@link CreateIndex} that Spark's grammar could
   * not read. Such a statement has no columns, which one of Spark's own always has.
   */
  public static final String KEYS = "turnout.keys";

  private static final Set<String> OPTIONS = Set.of("include", "upkeep", "erasure");

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (!(plan instanceof CreateIndex || plan instanceof DropIndex)
        || !(plan.children().head() instanceof ResolvedTable named)
        || !(IndexCalls.canIndex(named.table()) || hasKeysAsText(plan))) {
      return Scalas.seqOf();
    }
    Runnable work =
        () -> {
          DeltaSnapshot table = IndexCalls.indexed(named.table());
          Authorization.checkMayMaintain(table);
          if (plan instanceof DropIndex drop) {
            new Indexes(table).drop(drop.indexName(), drop.ignoreIfNotExists());
          } else {
            create((CreateIndex) plan, table);
          }
        };
    return Scalas.seqOf(
        ThenExec.after(
            plan.nodeName(),
            work,
            new LocalTableScanExec(Scalas.seqOf(), Scalas.seqOf(), Option.empty())));
  }

  private static boolean hasKeysAsText(LogicalPlan plan) {
    return plan instanceof CreateIndex statement && statement.columns().isEmpty();
  }

  private static void create(CreateIndex statement, DeltaSnapshot table) {
    Map<String, String> options =
        new HashMap<>(new CaseInsensitiveStringMap(Scalas.javaMap(statement.properties())));
    SortKeys keys =
        hasKeysAsText(statement)
            ? new SortKeys(Objects.requireNonNull(options.remove(KEYS)))
            : SortKeys.ofColumns(
                Scalas.list(
                    Scalas.map(
                        statement.columns(), column -> Scalas.<String>list(column._1().name()))));
    if (!OPTIONS.containsAll(options.keySet())
        || statement.columns().exists(column -> column._2().nonEmpty())) {
      throw UserError.INVALID_OPTION.of(
          "An index takes the options include, upkeep and erasure, and none on a column, but was given %s.",
          Iterables.getFirst(Sets.difference(options.keySet(), OPTIONS), "an option on a column"));
    }
    if (!statement.indexType().isEmpty()) {
      options.put("kind", statement.indexType());
    }
    new Indexes(table)
        .create(
            IndexDefinition.of(
                table, statement.indexName(), keys, options, options.getOrDefault("include", "")),
            statement.ignoreIfExists());
  }
}
