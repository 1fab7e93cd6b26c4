package dev.turnout;

import dev.turnout.catalyst.WrappingParser;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Seq;

/**
 * Passes each call on to another parser. The methods are spelled out, since a reflective proxy
 * would wrap the checked exceptions that Scala does not declare.
 */
class ForwardingParser extends WrappingParser {
  private final Supplier<ParserInterface> parser;

  ForwardingParser(Supplier<ParserInterface> parser) {
    this.parser = parser;
  }

  @Override
  protected ParserInterface wrapped() {
    return parser.get();
  }

  @Override
  public LogicalPlan parsePlan(String text) throws ParseException {
    return parseStatement(text, wrapped()::parsePlan);
  }

  @Override
  public LogicalPlan parseQuery(String text) throws ParseException {
    return wrapped().parseQuery(text);
  }

  @Override
  public Expression parseExpression(String text) throws ParseException {
    return wrapped().parseExpression(text);
  }

  @Override
  public TableIdentifier parseTableIdentifier(String text) throws ParseException {
    return wrapped().parseTableIdentifier(text);
  }

  @Override
  public FunctionIdentifier parseFunctionIdentifier(String text) throws ParseException {
    return wrapped().parseFunctionIdentifier(text);
  }

  @Override
  public Seq<String> parseMultipartIdentifier(String text) throws ParseException {
    return wrapped().parseMultipartIdentifier(text);
  }

  @Override
  public StructType parseRoutineParam(String text) throws ParseException {
    return wrapped().parseRoutineParam(text);
  }

  @Override
  public StructType parseTableSchema(String text) throws ParseException {
    return wrapped().parseTableSchema(text);
  }

  @Override
  public DataType parseDataType(String text) throws ParseException {
    return wrapped().parseDataType(text);
  }
}
