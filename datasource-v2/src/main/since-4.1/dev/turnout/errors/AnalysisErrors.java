package dev.turnout.errors;

import dev.turnout.support.Scalas;
import java.util.Map;
import org.apache.spark.sql.AnalysisException;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** Makes analysis errors of classes that Spark's own list lacks. */
public final class AnalysisErrors {
  /** The name of each error's only message parameter. */
  public static final String MESSAGE = "message";

  private AnalysisErrors() {}

  public static AnalysisException of(
      String condition, String sqlState, String text, @Nullable Throwable cause) {
    return new AnalysisException(
        condition,
        sqlState,
        "<" + MESSAGE + ">",
        Scalas.scalaMap(Map.of(MESSAGE, text)),
        Option.apply(cause),
        Option.apply("[%s] %s SQLSTATE: %s".formatted(condition, text, sqlState)));
  }
}
