package dev.turnout;

import dev.turnout.catalyst.SqlPhrase;
import dev.turnout.catalyst.SqlTokens;
import dev.turnout.catalyst.StatementParser;
import dev.turnout.config.Feature;
import dev.turnout.errors.UserError;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.antlr.v4.runtime.Token;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.internal.VariableSubstitution;

/**
 * Reads the statements on indexes that Spark's grammar lacks. It sees only text that the wrapped
 * parser has refused, so whatever Spark or another extension can read keeps its meaning.
 */
final class IndexSyntax extends ForwardingParser {
  private static final Pattern OPENING =
      Pattern.compile("(?i)(CREATE( UNIQUE| BLOOMFILTER)?|DROP( BLOOMFILTER)?|ALTER) INDEX\\b");

  IndexSyntax(ParserInterface parser) {
    super(() -> parser);
  }

  @Override
  protected LogicalPlan parseStatement(String text, StatementParser parser) throws ParseException {
    try {
      return parser.parse(text);
    } catch (ParseException refused) {
      String opening =
          SqlTokens.of(text).limit(3).map(Token::getText).collect(Collectors.joining(" "));
      if (!OPENING.matcher(opening).lookingAt()) {
        throw refused;
      }
      Feature.CORE.require();
      try {
        return read(withoutSemicolons(new VariableSubstitution().substitute(text)), parser)
            .orElseThrow(() -> refused);
      } catch (Exception error) {
        if (error instanceof AnalysisException && !(error instanceof ParseException)) {
          return new RefusedStatement(error);
        }
        throw error;
      }
    }
  }

  /** Returns empty for a statement to which Turnout has nothing to add. */
  private static Optional<LogicalPlan> read(SqlPhrase statement, StatementParser parser)
      throws ParseException {
    if (statement.has(0, "CREATE") && !statement.has(1, "BLOOMFILTER")) {
      return Optional.of(CreateIndexText.of(statement).plan(parser));
    }
    OtherIndexStatements.adviceFor(statement)
        .ifPresent(
            advice -> {
              throw UserError.UNSUPPORTED.of("%s", advice);
            });
    return Optional.empty();
  }

  static SqlPhrase withoutSemicolons(String text) {
    SqlPhrase statement = SqlPhrase.of(text);
    int end = statement.size();
    while (statement.has(end - 1, ";")) {
      end--;
    }
    return statement.slice(0, end);
  }
}
