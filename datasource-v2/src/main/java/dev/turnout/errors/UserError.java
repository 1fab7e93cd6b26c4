package dev.turnout.errors;

import com.google.errorprone.annotations.FormatMethod;
import dev.turnout.support.Scalas;
import java.util.Locale;
import java.util.Objects;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.jspecify.annotations.Nullable;

/** The classes of Turnout's errors. Programs catch them by name, so a name never changes. */
public enum UserError {
  INVALID_SETUP("56038"),
  INVALID_OPTION("42616"),
  INVALID_ARGUMENT("22023"),
  INVALID_NAME("42602"),
  UNKNOWN_PROCEDURE("42883"),
  NOT_FOUND("42704"),
  ALREADY_EXISTS("42710"),
  WRONG_KIND_OF_TABLE("42809"),
  UNUSABLE_TARGET("55000"),
  TARGETS_DIFFER("55000"),
  SCHEMA_CHANGED("42KD2"),
  CONCURRENT_CHANGE("40001"),
  READ_ONLY("42807"),
  UNSUPPORTED("0A000"),
  NOT_OWNED("42501"),
  RESTRICTED("42501"),
  LOCATION_IN_USE("55006"),
  LAYOUT_NEEDS_REBUILD("55000"),
  LAYOUT_DAMAGED("58030");

  private final String sqlState;

  UserError(String sqlState) {
    this.sqlState = sqlState;
  }

  /** The error class, as {@code SparkThrowable.getCondition} gives it. */
  public String condition() {
    return "TURNOUT_" + name();
  }

  public String sqlState() {
    return sqlState;
  }

  /** Throws the error. Declared to return, so callers can write {@code throw X.of(...)}. */
  @FormatMethod
  public RuntimeException of(String format, @Nullable Object... arguments) {
    throw causedBy(null, String.format(Locale.ROOT, format, arguments));
  }

  /** Throws the error with a cause. Clients see it as any other analysis error. */
  public RuntimeException causedBy(@Nullable Throwable cause, String text) {
    throw Scalas.unchecked(AnalysisErrors.of(condition(), sqlState, text, cause));
  }

  /** Returns what a syntax error says is wrong, without its class or the text that was parsed. */
  public static String causeOf(ParseException error) {
    return error.message().replaceAll("^\\[\\w+\\] |\\.? SQLSTATE.*", "");
  }

  /** Returns a failure's message, in a form fit to quote in another message. */
  public static String textOf(Throwable failure) {
    return failure instanceof SparkThrowable error
            && error.getMessageParameters().containsKey(AnalysisErrors.MESSAGE)
        ? Objects.requireNonNull(error.getMessageParameters().get(AnalysisErrors.MESSAGE))
        : Objects.requireNonNullElse(failure.getMessage(), failure.toString());
  }
}
