package dev.turnout.catalyst;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.antlr.v4.runtime.Token;
import org.antlr.v4.runtime.misc.Interval;

/**
 * SQL text as a sequence of parts, for the few forms that Spark's grammar lacks. A part is a token,
 * or a whole group in parentheses: {@code t (a, f(b)) INCLUDE (c)} has four.
 */
public final class SqlPhrase {
  /** The {@link #word} of a group in parentheses. */
  public static final String GROUP = "()";

  private final List<List<Token>> parts;

  private SqlPhrase(List<List<Token>> parts) {
    this.parts = parts;
  }

  public static SqlPhrase of(String text) {
    return grouped(SqlTokens.of(text).toList());
  }

  /** A parenthesis that is never closed stays a token, as do all that follow it. */
  private static SqlPhrase grouped(List<Token> tokens) {
    List<List<Token>> parts = new ArrayList<>();
    int start = 0;
    int depth = 0;
    for (int at = 0; at < tokens.size(); at++) {
      String text = tokens.get(at).getText();
      depth += text.equals("(") ? 1 : text.equals(")") && depth > 0 ? -1 : 0;
      if (depth == 0) {
        parts.add(tokens.subList(start, at + 1));
        start = at + 1;
      }
    }
    tokens.subList(start, tokens.size()).forEach(token -> parts.add(List.of(token)));
    return new SqlPhrase(parts);
  }

  public int size() {
    return parts.size();
  }

  /** Returns a part in upper case, {@link #GROUP} for a group, or "" past either end. */
  public String word(int at) {
    if (at < 0 || at >= size()) {
      return "";
    }
    List<Token> part = parts.get(at);
    return part.size() > 1 ? GROUP : part.get(0).getText().toUpperCase(Locale.ROOT);
  }

  /** Whether the parts from a position on are these {@link #word}s. */
  public boolean has(int at, String... words) {
    return IntStream.range(0, words.length).allMatch(i -> word(at + i).equals(words[i]));
  }

  /** Returns the first position from {@code from} that {@link #has} the words, or else the size. */
  public int find(int from, String... words) {
    return IntStream.range(from, size()).filter(at -> has(at, words)).findFirst().orElse(size());
  }

  /** Returns the parts from one position until another, as far as there are any. */
  public SqlPhrase slice(int from, int until) {
    int end = Math.min(until, size());
    return new SqlPhrase(parts.subList(Math.min(from, end), end));
  }

  /** Returns what lies between the parentheses of the group at a position. */
  public SqlPhrase inside(int at) {
    List<Token> group = parts.get(at);
    return grouped(group.subList(1, group.size() - 1));
  }

  /** Splits the phrase at its commas. */
  public List<SqlPhrase> items() {
    List<SqlPhrase> items = new ArrayList<>();
    for (int start = 0; start <= size(); start = find(start, ",") + 1) {
      items.add(slice(start, find(start, ",")));
    }
    return items;
  }

  /** Returns the text as it was typed, from the first part to the last. */
  @Override
  public String toString() {
    if (parts.isEmpty()) {
      return "";
    }
    Token first = parts.get(0).get(0);
    List<Token> last = parts.get(size() - 1);
    return first
        .getInputStream()
        .getText(Interval.of(first.getStartIndex(), last.get(last.size() - 1).getStopIndex()));
  }
}
