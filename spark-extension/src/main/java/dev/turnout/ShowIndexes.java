package dev.turnout;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.SqlTokens;
import dev.turnout.catalyst.StatementParser;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.antlr.v4.runtime.Token;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Reads {@code SHOW INDEXES ON t}, which Spark's grammar lacks, as a call of {@code
 * turnout.indexes}.
 */
final class ShowIndexes extends ForwardingParser {
  private static final Pattern OPENING = Pattern.compile("(?i)SHOW INDEX(ES)? (ON|IN|FROM)");

  ShowIndexes(ParserInterface parser) {
    super(() -> parser);
  }

  @Override
  protected LogicalPlan parseStatement(String text, StatementParser parser) throws ParseException {
    return parser.parse(
        StringUtils.containsIgnoreCase(text, "index") ? asCall(text).orElse(text) : text);
  }

  private static Optional<String> asCall(String text) {
    List<Token> opening = SqlTokens.of(text).limit(3).toList();
    if (!OPENING
        .matcher(opening.stream().map(Token::getText).collect(Collectors.joining(" ")))
        .matches()) {
      return Optional.empty();
    }
    String table = IndexSyntax.withoutSemicolons(text).slice(3, Integer.MAX_VALUE).toString();
    return Optional.of("CALL turnout.indexes(table => " + Exprs.quoted(table) + ")");
  }
}
