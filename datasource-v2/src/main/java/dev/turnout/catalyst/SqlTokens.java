package dev.turnout.catalyst;

import java.util.stream.Stream;
import org.antlr.v4.runtime.CharStreams;
import org.antlr.v4.runtime.Token;
import org.apache.spark.sql.catalyst.parser.SqlBaseLexer;
import org.apache.spark.sql.catalyst.parser.UpperCaseCharStream;

/** Splits SQL text with Spark's own lexer, which parses and evaluates nothing. */
public final class SqlTokens {
  private SqlTokens() {}

  /** The tokens other than spaces and comments, read as they are asked for. */
  public static Stream<Token> of(String text) {
    SqlBaseLexer lexer = new SqlBaseLexer(new UpperCaseCharStream(CharStreams.fromString(text)));
    lexer.removeErrorListeners();
    return Stream.generate(lexer::nextToken)
        .takeWhile(token -> token.getType() != Token.EOF)
        .filter(token -> token.getChannel() == Token.DEFAULT_CHANNEL);
  }
}
