package dev.turnout.delta;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.SqlPhrase;
import dev.turnout.domain.Column;
import dev.turnout.errors.UserError;
import dev.turnout.support.Scalas;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.analysis.UnresolvedFunction;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** SQL expressions with commas between them, such as a layout's or an index's keys. */
public record SortKeys(String text) {
  /** The table property that holds the keys. Only a table that Turnout built has it. */
  public static final String PROPERTY = "turnout.sorted_by";

  /** The tag of a sorted file: a JSON list of the physical names of the columns that order it. */
  private static final String TAG = "turnout.sorted_by";

  private static final String OPENING = "array(";
  private static final ObjectMapper JSON = new ObjectMapper();

  public static Optional<SortKeys> of(Definition table) {
    return Optional.ofNullable(table.properties().get(PROPERTY))
        .filter(KeyGrammar::isSafeToParse)
        .map(SortKeys::new);
  }

  /** Refuses text that would not be read back from storage. */
  public void checkSize() {
    if (!KeyGrammar.isSafeToParse(text)) {
      throw UserError.INVALID_ARGUMENT.of(
          "The keys are too long or too deeply nested, or hold a variable or a huge number. Use simpler ones, or store their value in a column.");
    }
  }

  /**
   * Reads an index's keys as a user typed them. ASC, DESC and the place of NULLs are dropped, since
   * an index is stored in one order and read in any.
   */
  public SortKeys withoutDirections() {
    checkSize();
    SortKeys keys =
        new SortKeys(
            SqlPhrase.of(text).items().stream()
                .map(SortKeys::withoutDirection)
                .collect(Collectors.joining(", ")));
    keys.syntaxError()
        .ifPresent(
            error -> {
              throw UserError.INVALID_ARGUMENT.of(
                  "Cannot read the keys (%s): %s. List columns or expressions, with commas between them.",
                  text, UserError.causeOf(error));
            });
    return keys;
  }

  private static String withoutDirection(SqlPhrase key) {
    int end = key.size();
    end -= key.has(end - 2, "NULLS", "FIRST") || key.has(end - 2, "NULLS", "LAST") ? 2 : 0;
    // The last word may be a column, as in "id - desc".
    if ((key.has(end - 1, "ASC") || key.has(end - 1, "DESC"))
        && new SortKeys(key.slice(0, end).toString()).syntaxError().isPresent()) {
      end--;
    }
    return key.slice(0, end).toString();
  }

  public Optional<ParseException> syntaxError() {
    try {
      expressions();
      return Optional.empty();
    } catch (Exception failure) {
      if (failure instanceof ParseException error) {
        return Optional.of(error);
      }
      throw failure;
    }
  }

  /** Why one of the keys cannot be used once it is stored. See {@link KeyGrammar}. */
  public Optional<String> objection() {
    return expressions().stream().flatMap(key -> KeyGrammar.objectionTo(key).stream()).findFirst();
  }

  /** Why one of the expressions cannot be stored as a summary's aggregate. */
  public Optional<String> objectionAsAggregates() {
    return expressions().stream()
        .flatMap(call -> KeyGrammar.objectionToAggregate(call).stream())
        .findFirst();
  }

  /** The keys to sort by: those before the first that {@link KeyGrammar} refuses. */
  public List<Expression> recognised() {
    return expressions().stream().takeWhile(key -> KeyGrammar.objectionTo(key).isEmpty()).toList();
  }

  /** Parses the keys, leaving their names unresolved. */
  public List<Expression> expressions() {
    if (text.isEmpty()) {
      return List.of();
    }
    if (!(Exprs.parse(OPENING + text + "\n)") instanceof UnresolvedFunction list)) {
      throw UserError.INVALID_ARGUMENT.of("'%s' is not a list of keys.", text);
    }
    return Scalas.list(list.arguments());
  }

  /** The path of each column that the keys read, in order. */
  public List<List<String>> columns() {
    return names().stream().map(name -> Scalas.<String>list(name.nameParts())).toList();
  }

  private List<UnresolvedAttribute> names() {
    return expressions().stream()
        .flatMap(key -> Scalas.<Expression>list(key.collectLeaves()).stream())
        .filter(UnresolvedAttribute.class::isInstance)
        .map(UnresolvedAttribute.class::cast)
        .toList();
  }

  /** The same keys, with each column's path passed through {@code rename}. */
  public SortKeys renamed(UnaryOperator<List<String>> rename) {
    StringBuilder result = new StringBuilder(OPENING + text);
    // The parser repeats the x of CASE x WHEN for each branch, and the set keeps it once.
    Set<UnresolvedAttribute> lastFirst =
        new TreeSet<>(Comparator.comparing(name -> -(Integer) name.origin().startIndex().get()));
    lastFirst.addAll(names());
    for (UnresolvedAttribute name : lastFirst) {
      List<String> path = Scalas.list(name.nameParts());
      if (!rename.apply(path).equals(path)) {
        result.replace(
            result.offsetByCodePoints(0, (Integer) name.origin().startIndex().get()),
            result.offsetByCodePoints(0, (Integer) name.origin().stopIndex().get() + 1),
            sql(rename.apply(path)));
      }
    }
    return new SortKeys(result.substring(OPENING.length()));
  }

  /** Keys that are plain columns. */
  public static SortKeys ofColumns(List<List<String>> paths) {
    return new SortKeys(paths.stream().map(SortKeys::sql).collect(Collectors.joining(", ")));
  }

  private static String sql(List<String> path) {
    return path.stream().map(QuotingUtils::quoteIfNeeded).collect(Collectors.joining("."));
  }

  /**
   * The tag for a file that is sorted by these keys. It names the leading ones that are whole
   * columns, since an expression's order may depend on the session.
   */
  public Map<String, String> tag(StructType schema) {
    List<String> leading =
        expressions().stream()
            .map(
                key ->
                    key instanceof UnresolvedAttribute name && name.nameParts().size() == 1
                        ? Column.fields(Scalas.list(name.nameParts()), schema)
                        : Optional.<List<StructField>>empty())
            .takeWhile(Optional::isPresent)
            .map(fields -> Definition.physicalName(fields.orElseThrow().get(0)))
            .toList();
    return leading.isEmpty() ? Map.of() : Map.of(TAG, JSON.valueToTree(leading).toString());
  }

  /** The physical names of the columns by which a file is sorted: ascending, with NULLs first. */
  public static List<String> orderOf(DataFile file) {
    String tag = file.tags().get(TAG);
    try {
      return tag == null ? List.of() : List.of(JSON.readValue(tag, String[].class));
    } catch (JsonProcessingException notOurs) {
      return List.of();
    }
  }
}
