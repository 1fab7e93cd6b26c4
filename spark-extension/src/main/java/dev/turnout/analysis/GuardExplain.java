package dev.turnout.analysis;

import dev.turnout.catalyst.Extensions;
import dev.turnout.catalyst.Nodes;
import dev.turnout.config.Settings;
import dev.turnout.procedures.ExplainQuery;
import dev.turnout.support.Scalas;
import java.util.function.Supplier;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.command.ExplainCommand;
import org.apache.spark.sql.execution.command.RunnableCommand;
import scala.collection.immutable.Seq;

/**
 * Runs EXPLAIN with Turnout off for a user who may not see all that the statement reads.
 *
 * <pre>{@code
 * EXPLAIN query   ==>   ExplainAsStock (EXPLAIN query)
 * }</pre>
 *
 * Kyuubi lets anyone run EXPLAIN, and the files that an index search leaves tell whether a key
 * exists. The question is put during analysis, since Kyuubi passes everything once EXPLAIN runs.
 */
public final class GuardExplain extends Rule<LogicalPlan> {
  /**
   * Runs an EXPLAIN in a clone of the session that has Turnout off. The EXPLAIN is not a child,
   * since Spark would run a child first, in the user's own session.
   */
  public static final class ExplainAsStock extends Nodes.Command implements RunnableCommand {
    private final Supplier<ExplainCommand> explain;

    public ExplainAsStock(Supplier<ExplainCommand> explain) {
      super(explain);
      this.explain = explain;
    }

    @Override
    public Seq<Attribute> output() {
      return explain.get().output();
    }

    @Override
    public Seq<Row> run(org.apache.spark.sql.SparkSession session) {
      SparkSession stock = ((SparkSession) session).cloneSession();
      stock.conf().set(Settings.ENABLED.key(), false);
      return Scalas.seq(Dataset$.MODULE$.ofRows(stock, explain.get()).collectAsList());
    }
  }

  private final SparkSession session;

  public GuardExplain(org.apache.spark.sql.SparkSession session) {
    this.session = (SparkSession) session;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return plan instanceof ExplainCommand explain
            && Settings.ENABLED.in(session.sessionState().conf())
            && Extensions.hasOthers(session)
            && !ExplainQuery.seesEverythingIn(explain.logicalPlan(), session)
        ? new ExplainAsStock(() -> explain)
        : plan;
  }
}
