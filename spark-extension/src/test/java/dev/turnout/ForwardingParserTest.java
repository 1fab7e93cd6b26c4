package dev.turnout;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.common.reflect.Reflection;
import dev.turnout.support.Scalas;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkException;
import org.apache.spark.sql.catalyst.parser.CatalystSqlParser;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class ForwardingParserTest {
  @Test
  void passesOnResultsAndUndeclaredErrors() throws ParseException {
    SparkException error = new SparkException("undeclared");
    ParserInterface failing =
        new CatalystSqlParser() {
          @Override
          public LogicalPlan parsePlan(String text) {
            throw Scalas.unchecked(error);
          }
        };
    ParserInterface parser = new ForwardingParser(() -> failing);
    assertEquals(DataTypes.IntegerType, parser.parseDataType("INT"));
    assertSame(error, assertThrows(SparkException.class, () -> parser.parsePlan("SELECT 1")));
  }

  /** From Spark 4.1 on, {@code spark.sql} calls the outermost parser with parameters. */
  @Test
  void passesOnEachCallAsItCameAndReadsShowIndexesInAll() throws ReflectiveOperationException {
    List<String> calls = new ArrayList<>();
    ParserInterface inner =
        Reflection.newProxy(
            ParserInterface.class,
            (proxy, method, arguments) -> {
              calls.add(method.getName() + " " + arguments[0]);
              return null;
            });
    for (Method method : ParserInterface.class.getMethods()) {
      if (Modifier.isStatic(method.getModifiers())) {
        continue;
      }
      Object[] arguments = new Object[method.getParameterCount()];
      arguments[0] = "SHOW INDEXES ON t";
      calls.clear();
      method.invoke(new DeltaTableNames(new ShowIndexes(inner)), arguments);
      String text =
          method.getName().startsWith("parsePlan")
              ? "CALL turnout.indexes(table => 't')"
              : "SHOW INDEXES ON t";
      assertEquals(List.of(method.getName() + " " + text), calls);
    }
  }
}
