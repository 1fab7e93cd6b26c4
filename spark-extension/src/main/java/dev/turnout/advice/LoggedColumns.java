package dev.turnout.advice;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.rules.plan.Need;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.types.StructType;

/**
 * The columns of a scan and the tests on them, from the text that Spark prints for a plan. That
 * text is not SQL: a column is followed by its id, as in {@code email#12}, and strings are bare.
 */
final class LoggedColumns {
  /** Stands around a column's position in the schema, in place of its name and id. */
  private static final String MARK = "\u0001";

  /**
   * A column, a struct's field or a map's value, perhaps in calls whose other arguments are
   * numbers.
   */
  private static final String KEY =
      "((?:\\w+\\()*" + MARK + "\\d+" + MARK + "(?:\\.\\w+|\\[[^\\]]+])*(?:(?:, -?\\d+)*\\))*)";

  private static final String VALUES = "([^" + MARK + "#]*)";
  private static final List<Pattern> EQUALITIES =
      List.of(
          Pattern.compile("\\(" + KEY + " (?:=|<=>) [^" + MARK + "#]*\\)"),
          Pattern.compile("\\([^" + MARK + "#]* (?:=|<=>) " + KEY + "\\)"));
  private static final Pattern LIST = Pattern.compile(KEY + " IN(?:SET)? " + VALUES);
  private static final Pattern MORE = Pattern.compile("\\.\\.\\. (\\d{1,9}) more fields");
  private static final Pattern COLUMN = Pattern.compile(MARK + "(\\d+)" + MARK);
  private static final Pattern JOIN_KEY =
      Pattern.compile("(?:cast\\()?" + KEY + "(?: as \\w+\\))?");

  private final StructType schema;
  private final List<String> filters;
  private final Set<String> names = new HashSet<>();

  /** For each of the scan's columns that the text names, its name and id as a pattern. */
  private final Map<Integer, Pattern> spellings = new HashMap<>();

  /** Takes the scan's line, which lists its columns, and the conditions right above it. */
  LoggedColumns(StructType schema, String scan, List<String> filters) {
    this.schema = schema;
    this.filters = filters;
    String listed =
        StringUtils.substringBefore(StringUtils.substringAfter(scan, "["), "] ").strip();
    // Spark cuts a long list short, so any column may have been read.
    boolean isCut = MORE.matcher(listed).find();
    String text = listed + " " + String.join(" ", filters);
    for (int column = 0; column < schema.size(); column++) {
      String name = "(?i)(?<=^|[(, ])" + Pattern.quote(schema.apply(column).name()) + "#";
      Matcher id = Pattern.compile(name + "(\\d+)").matcher(isCut ? text : listed);
      if (id.find()) {
        spellings.put(column, Pattern.compile(name + id.group(1) + "L?\\b"));
      }
      if (isCut || spellings.containsKey(column)) {
        names.add(schema.apply(column).name());
      }
    }
  }

  Set<String> names() {
    return names;
  }

  /** Returns the filters' conjuncts that list values of a key. */
  List<Need> lookups() {
    List<Need> needs = new ArrayList<>();
    Deque<String> pending = new ArrayDeque<>(Lists.transform(filters, this::marked));
    while (!pending.isEmpty()) {
      String test = pending.pop();
      int and = topLevelAnd(test);
      Matcher list = LIST.matcher(test);
      Optional<Matcher> equality =
          EQUALITIES.stream().map(own -> own.matcher(test)).filter(Matcher::matches).findAny();
      // An equality comes first, since its bare string may hold the word AND.
      if (equality.isPresent()) {
        needs.add(new Need.Lookup(sql(equality.get().group(1)), 1));
      } else if (and >= 0) {
        pending.push(test.substring(1, and));
        pending.push(test.substring(and + " AND ".length(), test.length() - 1));
      } else if (list.matches()) {
        needs.add(new Need.Lookup(sql(list.group(1)), count(list.group(2))));
      }
    }
    return needs;
  }

  /** Returns, as SQL, the keys in a join's list that are this scan's. */
  List<String> among(String keys) {
    return Splitter.on(", ")
        .splitToStream(marked(keys))
        .map(JOIN_KEY::matcher)
        .filter(Matcher::matches)
        .map(key -> sql(key.group(1)))
        .toList();
  }

  private String marked(String text) {
    String result = text.replace(MARK, " ");
    for (Map.Entry<Integer, Pattern> column : spellings.entrySet()) {
      result = column.getValue().matcher(result).replaceAll(MARK + column.getKey() + MARK);
    }
    return result;
  }

  /** Returns where {@code (a AND b)} has its AND, or -1 for any other test. */
  private static int topLevelAnd(String test) {
    if (!test.startsWith("(") || !test.endsWith(")")) {
      return -1;
    }
    int depth = 1;
    for (int at = 1; at < test.length() && depth > 0; at++) {
      if (depth == 1 && test.startsWith(" AND ", at)) {
        return at;
      }
      depth += test.charAt(at) == '(' ? 1 : test.charAt(at) == ')' ? -1 : 0;
    }
    return -1;
  }

  private static long count(String values) {
    Matcher more = MORE.matcher(values);
    return StringUtils.countMatches(values, ',')
        + (more.find() ? Long.parseLong(more.group(1)) : 1);
  }

  private String sql(String key) {
    String quoted =
        Pattern.compile("\\[(?!\\d+])([^\\]]+)]")
            .matcher(key)
            .replaceAll(item -> Matcher.quoteReplacement("[" + Exprs.quoted(item.group(1)) + "]"));
    return COLUMN
        .matcher(quoted)
        .replaceAll(
            column ->
                Matcher.quoteReplacement(
                    QuotingUtils.quoteIfNeeded(
                        schema.apply(Integer.parseInt(column.group(1))).name())));
  }
}
