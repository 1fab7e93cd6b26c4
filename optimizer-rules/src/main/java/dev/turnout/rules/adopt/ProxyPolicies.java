package dev.turnout.rules.adopt;

import com.google.common.collect.Streams;
import dev.turnout.catalyst.Extensions;
import dev.turnout.catalyst.Nodes;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.lang.ref.WeakReference;
import java.util.Optional;
import org.apache.spark.sql.catalyst.analysis.AnalysisContext;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Tuple2;
import scala.collection.immutable.Seq;
import scala.runtime.AbstractPartialFunction;

/**
 * Gives a proxy the row filters and masks that the session's analysis gives its default target.
 *
 * <pre>{@code
 * spans   ==>   Applied
 *                 Project mask(email), ...
 *                   Filter region = 'eu'
 *                     spans
 * }</pre>
 *
 * The operators are what another extension makes of a read of the target, with the proxy put back
 * as the leaf. Sound because every route gives the target's rows, and so goes under them alike.
 */
public final class ProxyPolicies {
  /** Keeps a later analysis from applying the policies twice. The optimizer removes it. */
  public static final class Applied extends Nodes.Logical {
    public Applied(LogicalPlan read) {
      super(read);
    }
  }

  /**
   * Tags a proxy that has no policy with the analysis that found none, so that the same analysis
   * does not ask again.
   */
  private static final TreeNodeTag<WeakReference<Object>> UNRESTRICTED_IN =
      new TreeNodeTag<>("turnout.unrestrictedIn");

  private ProxyPolicies() {}

  /**
   * Applies the policies to each proxy. Subplans that are already analysed are visited too, since a
   * view may have been made by another user.
   */
  public static LogicalPlan apply(LogicalPlan plan, Planning planning) {
    if (!Extensions.hasOthers(planning.session()) || !plan.exists(ProxyPolicies::isProxy)) {
      return plan;
    }
    return plan.transformUpWithNewOutput(
        new AbstractPartialFunction<>() {
          @Override
          public boolean isDefinedAt(LogicalPlan node) {
            return isProxy(node);
          }

          @Override
          public Tuple2<LogicalPlan, Seq<Tuple2<Attribute, Attribute>>> apply(LogicalPlan node) {
            LogicalPlan read = restricted((DataSourceV2Relation) node).orElse(node);
            return new Tuple2<>(
                read,
                Scalas.seq(
                    Streams.zip(
                            Plans.output(node).stream(), Plans.output(read).stream(), Tuple2::new)
                        .toList()));
          }
        },
        Applied.class::isInstance,
        LogicalPlan::resolved);
  }

  static boolean isProxy(LogicalPlan node) {
    return node instanceof DataSourceV2Relation relation && relation.table() instanceof ProxyTable;
  }

  private static Optional<LogicalPlan> restricted(DataSourceV2Relation proxy) {
    Object analysis = AnalysisContext.get().relationCache();
    if (proxy.getTagValue(UNRESTRICTED_IN).exists(earlier -> earlier.refersTo(analysis))) {
      return Optional.empty();
    }
    Optional<LogicalPlan> read =
        ((ProxyTable) proxy.table())
            .analysedDefault()
            .flatMap(
                target ->
                    Authorization.restrictedRead(target.table(), Scalas.list(proxy.output())));
    if (read.isEmpty()) {
      proxy.setTagValue(UNRESTRICTED_IN, new WeakReference<>(analysis));
    }
    return read.map(ofTarget -> new Applied(withLeaf(ofTarget, proxy)));
  }

  /**
   * Puts the proxy in place of the target's leaf. A policy may join other tables, so that leaf is
   * recognised by its columns.
   */
  private static LogicalPlan withLeaf(LogicalPlan node, DataSourceV2Relation proxy) {
    return node instanceof LogicalRelation && node.outputSet().equals(proxy.outputSet())
        ? proxy
        : node.mapChildren(child -> withLeaf(child, proxy));
  }
}
