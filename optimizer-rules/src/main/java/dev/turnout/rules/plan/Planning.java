package dev.turnout.rules.plan;

import com.google.common.base.Preconditions;
import dev.turnout.catalyst.Nodes;
import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.support.Cancellation;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What every rule is given: the session, its settings, and somewhere to say what it decided.
 *
 * @param decisions null unless the statement is only planned, for explain or advise
 */
public record Planning(SparkSession session, @Nullable Set<Decision> decisions, Needs needs) {
  private static final Logger LOG = LoggerFactory.getLogger(Planning.class);

  /** One rule's verdict on one table. */
  public record Decision(String rule, String table, boolean fired, String reason) {}

  /** The root that a dry run puts over a query. It is optimised, but never run. */
  public static final class Listener extends Nodes.Logical {
    private final Supplier<Planning> planning;

    public Listener(Supplier<Planning> planning, LogicalPlan query) {
      super(planning, query);
      this.planning = planning;
    }

    @Override
    public AttributeSet references() {
      return outputSet();
    }
  }

  public static Planning of(org.apache.spark.sql.SparkSession session, LogicalPlan root) {
    return root instanceof Listener listener
        ? listener.planning.get()
        : new Planning((SparkSession) session, null, new Needs(Workload.SEEN));
  }

  public SQLConf conf() {
    return session.sessionState().conf();
  }

  public CostModel costs() {
    return CostModel.of(session);
  }

  public <T> T get(Settings.Setting<T> setting) {
    return setting.in(conf());
  }

  public void fired(String rule, String table, String reason) {
    if (decisions != null) {
      decisions.add(new Decision(rule, table, true, reason));
    }
  }

  public void declined(String rule, String table, String reason) {
    if (decisions != null) {
      decisions.add(new Decision(rule, table, false, reason));
    }
  }

  /** Runs a rewrite so that a bug in it costs speed and one warning, and not the query. */
  public LogicalPlan guarded(String rule, LogicalPlan plan, UnaryOperator<LogicalPlan> rewrite) {
    Set<Decision> before = decisions == null ? Set.of() : Set.copyOf(decisions);
    try {
      LogicalPlan result = rewrite.apply(plan);
      Preconditions.checkState(
          result.resolved() || !plan.resolved(), "It left the plan unresolved.");
      return result;
    } catch (Exception | LinkageError failure) {
      if (get(Settings.FAIL_ON_RULE_ERROR) || Cancellation.caused(failure)) {
        throw failure;
      }
      LOG.warn("Turnout's rule {} failed, so the query runs without it.", rule, failure);
      if (decisions != null) {
        decisions.retainAll(before);
      }
      declined(rule, "", "it failed: " + failure);
      return plan;
    }
  }
}
