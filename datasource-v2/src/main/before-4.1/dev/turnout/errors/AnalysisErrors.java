package dev.turnout.errors;

import dev.turnout.support.Scalas;
import java.util.Map;
import org.apache.spark.QueryContext;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.catalyst.trees.Origin;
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
        "[%s] %s SQLSTATE: %s".formatted(condition, text, sqlState),
        Option.empty(),
        Option.empty(),
        Option.apply(cause),
        Option.apply(condition),
        Scalas.scalaMap(Map.of(MESSAGE, text)),
        new QueryContext[0]) {
      @Override
      public String getSqlState() {
        return sqlState;
      }

      /** Returns this error unchanged, since a copy would look up its SQLSTATE in Spark's list. */
      @Override
      public AnalysisException withPosition(Origin unused) {
        return this;
      }
    };
  }
}
