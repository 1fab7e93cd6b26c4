package dev.turnout.rules.plan;

import dev.turnout.catalyst.Catalyst;
import dev.turnout.catalyst.Nodes;
import dev.turnout.catalyst.Tables;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.domain.Column;
import dev.turnout.domain.KeyType;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.exec.TurnoutScan;
import dev.turnout.support.Scalas;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * The one leaf that the rules work on. It is planned as Spark's own leaf for a V2 scan, which Java
 * cannot extend.
 */
public final class TurnoutRelation extends Nodes.Logical {
  /** The relation that the scan stands in for, kept out of the tree. */
  public record Deferred(LogicalRelation relation) {}

  private final Deferred deferred;
  private final TurnoutScan scan;
  private final Seq<AttributeReference> columns;

  /** Each leaf needs its own {@code scan}, since Spark changes a scan as it runs. */
  public TurnoutRelation(Deferred deferred, TurnoutScan scan, Seq<AttributeReference> columns) {
    super(deferred, scan, columns);
    this.deferred = deferred;
    this.scan = scan;
    this.columns = columns;
  }

  /** Returns Turnout's scan from this kind of leaf or from Spark's, or empty if a node has none. */
  public static Optional<TurnoutScan> scanOf(LogicalPlan node) {
    Scan scan =
        node instanceof TurnoutRelation own
            ? own.scan
            : node instanceof DataSourceV2ScanRelation v2 ? v2.scan() : null;
    return scan instanceof TurnoutScan found ? Optional.of(found) : Optional.empty();
  }

  public TurnoutRelation with(ScanPlan plan) {
    return with(plan, columns());
  }

  public TurnoutRelation with(ScanPlan plan, Collection<AttributeReference> output) {
    return new TurnoutRelation(deferred, new TurnoutScan(plan), Scalas.seq(output));
  }

  public DataSourceV2ScanRelation toV2() {
    return toV2(scan, columns);
  }

  /** Returns Spark's leaf for another scan on behalf of this table. */
  public DataSourceV2ScanRelation toV2(Scan other, Seq<AttributeReference> output) {
    DataSourceV2Relation relation = resolution().proxy();
    return Tables.scanned(
        relation != null
            ? relation
            : Catalyst.relation(
                resolution(),
                deferred.relation.output(),
                Option.empty(),
                Option.empty(),
                CaseInsensitiveStringMap.empty()),
        other,
        output);
  }

  public LogicalRelation toDelta() {
    return DeltaRelations.handBack(deferred.relation, request().layouts().table());
  }

  public Resolution resolution() {
    return Resolution.of(deferred.relation).orElseThrow();
  }

  public ScanPlan plan() {
    return scan.plan();
  }

  public ScanRequest request() {
    return plan().request();
  }

  public Route route() {
    return scan.route();
  }

  public boolean isWorthKeeping() {
    return scan.isWorthKeeping();
  }

  public String name() {
    return request().layouts().name();
  }

  public List<AttributeReference> columns() {
    return Scalas.list(columns);
  }

  /** Returns the table's column that an expression over this leaf merely reads, if any. */
  public Optional<Column> column(Expression expression) {
    return expression.references().subsetOf(outputSet())
        ? Column.of(expression, request().layouts().schema())
            .filter(c -> c.type().equals(KeyType.of(expression.dataType())))
        : Optional.empty();
  }

  /**
   * Returns the {@link #column} that an expression reads, or else the computed key of a layout or
   * an index that it equals.
   */
  public Optional<Column> key(Expression expression) {
    return column(expression)
        .or(
            () ->
                Optional.of(expression)
                    .filter(own -> own.references().subsetOf(outputSet()))
                    .flatMap(request().layouts()::derivedAs));
  }

  @Override
  public Statistics stats() {
    return toV2().computeStats();
  }

  @Override
  public Seq<Attribute> output() {
    return Scalas.seq(columns());
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }

  @Override
  public LogicalPlan doCanonicalize() {
    return toV2().canonicalized();
  }

  @Override
  public String simpleString(int maxFields) {
    return toV2().simpleString(maxFields);
  }
}
