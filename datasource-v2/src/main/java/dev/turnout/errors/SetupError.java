package dev.turnout.errors;

import org.apache.spark.SparkThrowable;

/** A {@link UserError#INVALID_SETUP} error that uses no class which another Spark could lack. */
public final class SetupError extends IllegalStateException implements SparkThrowable {
  private static final long serialVersionUID = 1L;
  private static final String CONDITION = "TURNOUT_INVALID_SETUP";
  private static final String SQL_STATE = "56038";

  public SetupError(String text) {
    super("[%s] %s SQLSTATE: %s".formatted(CONDITION, text, SQL_STATE));
  }

  @Override
  public String getCondition() {
    return CONDITION;
  }

  @Override
  public String getSqlState() {
    return SQL_STATE;
  }
}
