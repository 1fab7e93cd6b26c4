package dev.turnout.catalyst;

import org.apache.spark.sql.catalyst.parser.ParameterContext;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Passes on to another parser the calls that only some releases have. */
public abstract class WrappingParser implements ParserInterface {
  protected abstract ParserInterface wrapped();

  /** Returns the text to parse in place of a statement, whichever parse method receives it. */
  protected String restated(String statement) {
    return statement;
  }

  @Override
  public LogicalPlan parsePlanWithParameters(String text, ParameterContext parameters)
      throws ParseException {
    return wrapped().parsePlanWithParameters(restated(text), parameters);
  }
}
