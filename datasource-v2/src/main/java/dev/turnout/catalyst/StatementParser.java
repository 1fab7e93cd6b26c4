package dev.turnout.catalyst;

import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** One of a parser's methods for statements, with any parameters already given. */
public interface StatementParser {
  LogicalPlan parse(String text) throws ParseException;
}
