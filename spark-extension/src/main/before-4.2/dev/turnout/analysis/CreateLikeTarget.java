package dev.turnout.analysis;

import dev.turnout.catalog.ProxyStore;
import dev.turnout.catalyst.Catalyst;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.table.ProxyProvider;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.support.Scalas;
import java.util.Arrays;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogUtils;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.ColumnDefinition;
import org.apache.spark.sql.catalyst.plans.logical.CreateTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.execution.command.CreateTableLikeCommand;

/**
 * Makes {@code CREATE TABLE ... LIKE} a proxy an empty table like its default target.
 *
 * <pre>{@code
 * CREATE TABLE t LIKE spans   ==>   CREATE TABLE t LIKE spans_by_trace
 * }</pre>
 *
 * Spark would copy the provider without the options, which leaves a proxy over nothing.
 */
public final class CreateLikeTarget extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!(plan instanceof CreateTableLikeCommand like)) {
      return plan;
    }
    if (like.provider().exists(ProxyProvider::isNamedBy)) {
      throw UserError.UNSUPPORTED.of(
          "LIKE cannot make a proxy. Use CREATE TABLE ... USING proxy OPTIONS (targets = ...).");
    }
    return ProxyStore.find(like.sourceTable().nameParts())
        .map(proxy -> likeTarget(like, proxy))
        .orElse(plan);
  }

  private static LogicalPlan likeTarget(CreateTableLikeCommand like, ProxyTable proxy) {
    TableName target = proxy.targets().primaryName();
    if (target.isInSessionCatalog() && !target.isPath()) {
      return like.copy(
          like.targetTable(),
          target.inMetastore(),
          like.fileFormat(),
          like.provider(),
          like.properties(),
          like.ifNotExists());
    }
    // LIKE finds its source only in the metastore, so any other target needs a plain CREATE TABLE.
    ParserInterface parser = SparkSession.active().sessionState().sqlParser();
    return new CreateTable(
        new UnresolvedIdentifier(like.targetTable().nameParts(), false),
        Scalas.seq(
            Arrays.stream(CharVarcharUtils.getRawSchema(proxy.schema()).fields())
                .map(field -> ColumnDefinition.fromV1Column(field, parser))
                .toList()),
        Scalas.seqOf(proxy.loadPrimary().partitioning()),
        Catalyst.tableSpec(
            like.properties(),
            like.provider().getOrElse(() -> "delta"),
            like.fileFormat().locationUri().map(CatalogUtils::URIToString)),
        like.ifNotExists());
  }
}
