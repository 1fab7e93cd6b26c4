package dev.turnout.catalyst;

import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Passes on to another parser the calls that only some releases have. */
public abstract class WrappingParser implements ParserInterface {
  protected abstract ParserInterface wrapped();

  /** Reads a statement, whichever parse method receives it. {@code parser} is the wrapped one's. */
  protected LogicalPlan parseStatement(String text, StatementParser parser) throws ParseException {
    return parser.parse(text);
  }
}
