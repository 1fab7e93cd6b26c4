package dev.turnout.catalyst;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.antlr.v4.runtime.Token;
import org.antlr.v4.runtime.misc.Interval;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.parser.SqlBaseLexer;

/** Cuts a SQL file, plain or in Databricks notebook source format, into statements and prose. */
public final class Script {
  /** A piece of a script, with the line on which it starts. */
  public record Part(Kind kind, String text, int line) {}

  /** What a part is. */
  public enum Kind {
    STATEMENT,
    PROSE,
    /** A notebook cell in a language other than SQL. */
    FOREIGN
  }

  private static final Pattern CELL_BREAK = Pattern.compile("\\s*--\\s*COMMAND\\s+-{2,}\\s*");
  private static final Pattern MAGIC_LINE = Pattern.compile("(?m)^\\s*--\\s*MAGIC ?(.*)$");
  private static final Pattern HOST_COMMENT = Pattern.compile("(?:#|//)( (?:MAGIC|COMMAND).*)");
  private static final Pattern MAGIC = Pattern.compile("(?s)\\s*%([\\w-]+)(.*)");

  /** Words after END that close something other than BEGIN or CASE. */
  private static final Set<String> OTHER_BLOCKS = Set.of("IF", "LOOP", "WHILE", "REPEAT", "FOR");

  private Script() {}

  public static List<Part> parse(String source) {
    List<String> lines = StringUtils.removeStart(source, "\uFEFF").lines().toList();
    List<Part> parts = new ArrayList<>();
    int start = 0;
    for (int end = 0; end <= lines.size(); end++) {
      if (end == lines.size() || CELL_BREAK.matcher(lines.get(end)).matches()) {
        parts.addAll(cell(String.join("\n", lines.subList(start, end)), start + 1));
        start = end + 1;
      }
    }
    return parts;
  }

  /** Returns the parts of a Python, Scala or R notebook's source that are SQL or prose. */
  public static List<Part> parseMagic(String source) {
    return parse(
        source
            .lines()
            .map(HOST_COMMENT::matcher)
            .map(line -> line.matches() ? "--" + line.group(1) : "")
            .collect(Collectors.joining("\n")));
  }

  private static List<Part> cell(String text, int firstLine) {
    Matcher magic =
        MAGIC.matcher(
            MAGIC_LINE
                .matcher(text)
                .results()
                .map(line -> line.group(1))
                .collect(Collectors.joining("\n")));
    if (!magic.matches()) {
      return statements(text, firstLine);
    }
    int line = firstLine + StringUtils.countMatches(text.substring(0, text.indexOf("MAGIC")), '\n');
    return switch (magic.group(1).toLowerCase(Locale.ROOT)) {
      case "sql" -> statements(magic.group(2), line);
      case "md", "md-sandbox" -> List.of(new Part(Kind.PROSE, magic.group(2).strip(), line));
      default -> List.of(new Part(Kind.FOREIGN, "%" + magic.group(1), line));
    };
  }

  /** Spark's own lexer knows where strings and comments end. */
  private static List<Part> statements(String text, int firstLine) {
    List<Token> tokens = SqlTokens.of(text).toList();
    List<Part> statements = new ArrayList<>();
    int first = 0;
    int depth = 0;
    for (int i = 0; i <= tokens.size(); i++) {
      if (i == tokens.size() || (tokens.get(i).getType() == SqlBaseLexer.SEMICOLON && depth <= 0)) {
        if (i > first) {
          Interval span =
              Interval.of(tokens.get(first).getStartIndex(), tokens.get(i - 1).getStopIndex());
          statements.add(
              new Part(
                  Kind.STATEMENT,
                  tokens.get(first).getInputStream().getText(span),
                  firstLine + tokens.get(first).getLine() - 1));
        }
        first = i + 1;
        depth = 0;
      } else if (tokens.get(first).getType() == SqlBaseLexer.BEGIN) {
        depth += nesting(tokens, i);
      }
    }
    return statements;
  }

  /** A compound statement runs from BEGIN to its END, whatever semicolons lie between. */
  private static int nesting(List<? extends Token> tokens, int position) {
    int type = tokens.get(position).getType();
    if (type == SqlBaseLexer.END) {
      return position + 1 < tokens.size()
              && OTHER_BLOCKS.contains(tokens.get(position + 1).getText().toUpperCase(Locale.ROOT))
          ? 0
          : -1;
    }
    return type == SqlBaseLexer.BEGIN
            || (type == SqlBaseLexer.CASE && tokens.get(position - 1).getType() != SqlBaseLexer.END)
        ? 1
        : 0;
  }
}
