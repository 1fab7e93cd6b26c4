package dev.turnout;

import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import scala.collection.immutable.Seq;

/**
 * Carries an error from Turnout's parser to analysis, which throws it. Delta's parser may wrap
 * Turnout's, and turns any {@code AnalysisException} but a syntax error into an internal one.
 */
public final class RefusedStatement extends Nodes.Command {
  private final Exception error;

  public RefusedStatement(Exception error) {
    super(error);
    this.error = error;
  }

  @Override
  public Seq<Attribute> output() {
    return Scalas.seqOf();
  }

  /** The analyzer's rule that throws the error. */
  static final class Raise extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      if (plan instanceof RefusedStatement refused) {
        throw Scalas.unchecked(refused.error);
      }
      return plan;
    }
  }
}
