package dev.turnout.analysis;

import dev.turnout.delta.DeltaTables;
import dev.turnout.errors.UserError;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;

/** Reports that Delta's extension is missing, before Delta fails with a less clear error. */
public final class RequireDeltaExtension extends Rule<LogicalPlan> {
  private final SparkSession session;

  public RequireDeltaExtension(SparkSession session) {
    this.session = session;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!DeltaTables.isExtensionOn(session)) {
      throw UserError.INVALID_SETUP.of(
          "Turnout needs Delta's extension beside its own. Set spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension,dev.turnout.TurnoutExtension and start Spark again.");
    }
    return plan;
  }
}
