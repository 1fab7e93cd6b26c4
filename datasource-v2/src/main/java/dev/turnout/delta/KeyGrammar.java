package dev.turnout.delta;

import com.google.common.base.CharMatcher;
import com.google.common.base.Preconditions;
import com.google.common.base.Splitter;
import com.google.common.primitives.Doubles;
import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.SqlTokens;
import dev.turnout.partials.Sketch;
import dev.turnout.support.Scalas;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.antlr.v4.runtime.Token;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.analysis.UnresolvedFunction;
import org.apache.spark.sql.catalyst.analysis.UnresolvedStar;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;

/**
 * The expressions that Turnout accepts as stored keys, checked before Spark analyses them.
 *
 * <p>A stored key is read in other users' sessions, so it must not run a query or users' code, or
 * build a huge value. Its value must also depend on nothing but the row and the settings that
 * {@code DerivedKey} fingerprints. {@code to_json}, for one, reads settings of its own.
 */
public final class KeyGrammar {
  private static final int MAX_TEXT_LENGTH = 8_192;
  private static final int MAX_TOKENS = 1_000;
  private static final int MAX_NESTING = 32;

  /** Parsing {@code CASE x WHEN} repeats x for each branch, so nodes can outnumber tokens. */
  private static final int MAX_NODES = 2_000;

  /** The most that a key may compute from columns of {@link #COLUMN_BYTES}. */
  private static final long MAX_VALUE_BYTES = 1 << 20;

  private static final long COLUMN_BYTES = 100;
  private static final int MAX_SIZE_ARGUMENT = 1_000;

  /** Matches a number such as {@code 1e99999999BD}, whose every digit the parser would write. */
  private static final Pattern HUGE_NUMBER = Pattern.compile("(?i)[\\d.]+e[+-]?0*[1-9]\\d{3,}\\w*");

  /** Matches a field 100 or more wide, or a time, which Java formats in the JVM's own zone. */
  private static final Pattern UNSAFE_FORMAT = Pattern.compile("%[^a-zA-Z%]*(\\d{3}|[tT])");

  /** The allowed operators, by class name since some exist only in later Sparks. */
  private static final Set<String> OPERATORS =
      words(
          """
          Add And BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CaseWhen Cast Concat
          CreateNamedStruct Divide EqualNullSafe EqualTo GreaterThan GreaterThanOrEqual In
          IntegralDivide IsNotNull IsNull LessThan LessThanOrEqual Multiply Not Or Overlay
          Remainder SemiStructuredExtract ShiftLeft ShiftRight ShiftRightUnsigned StringLocate
          StringTrim StringTrimLeft StringTrimRight Substring Subtract TimestampAdd
          TimestampDiff UnaryMinus UnaryPositive UnresolvedExtractValue""");

  private static final Set<String> PATTERN_OPERATORS = words("ILike Like RLike");

  /** Functions whose result is about as large as their arguments. */
  private static final Set<String> PLAIN =
      words(
          """
          abs add_months array array_contains array_distinct array_max array_min array_position
          array_size ascii bigint bin binary bit_count bit_length boolean btrim cardinality char
          char_length character_length chr coalesce concat contains conv convert_timezone crc32
          date date_add date_diff date_format date_from_unix_date date_sub date_trunc dateadd
          datediff day dayofmonth dayofweek dayofyear decimal div double element_at endswith exp
          float from_unixtime from_utc_timestamp get get_json_object greatest hash hour if
          initcap instr int is_variant_null isnan isnotnull isnull last_day lcase least left len
          length ln locate log log10 log2 lower ltrim make_date map map_contains_key map_keys
          map_values md5 minute mod month named_struct nanvl negative octet_length overlay
          parse_json pmod position positive pow power quarter reverse rtrim second sha sha1 sha2
          shiftleft shiftright shiftrightunsigned sign signum size slice smallint sort_array
          soundex split_part sqrt startswith string struct substr substring substring_index
          timestamp timestamp_micros timestamp_millis timestamp_seconds tinyint to_date
          to_timestamp to_timestamp_ltz to_timestamp_ntz to_unix_timestamp to_utc_timestamp
          translate trim trunc try_parse_json try_variant_get ucase unbase64 unhex unix_date
          unix_micros unix_millis unix_seconds unix_timestamp upper url_decode variant_get
          weekday weekofyear width_bucket xxhash64 year""");

  /** Functions whose node holds each argument twice, so that nesting doubles Spark's planning. */
  private static final Set<String> DOUBLING =
      words(
          """
          date_part datepart equal_null extract ifnull nvl nvl2 try_add try_divide
          try_element_at try_mod try_multiply try_subtract try_to_date try_to_timestamp
          zeroifnull""");

  /** Functions that return, or are rewritten to evaluate, a few times their argument. */
  private static final Set<String> EXPANDING =
      words("base64 between encode hex nullif nullifzero right split str_to_map url_encode");

  /** Functions that can take exponential time, which folding a constant would spend on planning. */
  private static final Set<String> MATCHING =
      words(
          """
          ilike like parse_url regexp regexp_count regexp_extract regexp_instr regexp_like
          regexp_replace regexp_substr rlike split str_to_map try_parse_url""");

  /** Functions whose second argument is a length, a count or a scale. */
  private static final Set<String> SIZED =
      words("bround ceil ceiling floor lpad repeat round rpad");

  private static final Set<String> REPLACING = words("regexp_replace replace");
  private static final Set<String> JOINING = words("array_join concat_ws format_string");

  private static final Set<String> AGGREGATES =
      words(
          """
          any approx_count_distinct approx_percentile avg bool_and bool_or count count_if every
          hll_sketch_agg hll_union_agg max max_by mean min min_by percentile_approx some sum try_avg
          try_sum""");

  private int nodes;

  private KeyGrammar() {}

  private static Set<String> words(String text) {
    return Set.copyOf(Splitter.on(CharMatcher.whitespace()).splitToList(text));
  }

  /** Whether Spark can parse a list of keys quickly, and without substituting a variable. */
  public static boolean isSafeToParse(String text) {
    if (text.length() > MAX_TEXT_LENGTH || text.contains("${")) {
      return false;
    }
    List<Token> tokens = SqlTokens.of(text).toList();
    int depth = 0;
    for (Token token : tokens) {
      depth +=
          switch (token.getText().toUpperCase(Locale.ROOT)) {
            case "(", "[", "CASE" -> 1;
            case ")", "]", "END" -> depth > 0 ? -1 : 0;
            default -> 0;
          };
      if (depth > MAX_NESTING || HUGE_NUMBER.matcher(token.getText()).matches()) {
        return false;
      }
    }
    return tokens.size() <= MAX_TOKENS;
  }

  /** Why a parsed key cannot be used, as in "calls to_json, which ...". */
  public static Optional<String> objectionTo(Expression key) {
    try {
      new KeyGrammar().bytesOf(key);
      return Optional.empty();
    } catch (IllegalArgumentException refusal) {
      return Optional.ofNullable(refusal.getMessage());
    }
  }

  /** Why a parsed aggregate cannot be stored, as in "has DISTINCT". */
  public static Optional<String> objectionToAggregate(Expression aggregate) {

    if (!(aggregate instanceof UnresolvedFunction call
        && AGGREGATES.contains(
            String.join(".", Scalas.list(call.nameParts())).toLowerCase(Locale.ROOT)))) {
      return Optional.of("is none of " + String.join(", ", new TreeSet<>(AGGREGATES)));
    }
    if (call.isDistinct()) {
      return Optional.of("has DISTINCT, which only a key can answer; make its column a key");
    }
    // Spark allocates a sketch's columns as it analyses the call, so this limit cannot wait for
    // that.
    if (call.nameParts().head().equalsIgnoreCase("approx_count_distinct")
        && call.arguments().size() > 1
        && !(call.arguments().apply(1) instanceof Literal error
            && Objects.requireNonNullElse(Doubles.tryParse(error.toString()), 0.0)
                >= Sketch.MIN_RELATIVE_SD)) {
      return Optional.of(
          "has a relative error that is not a number from " + Sketch.MIN_RELATIVE_SD);
    }
    return Scalas.<Expression>list(call.children()).stream()
        .filter(
            part ->
                !(part instanceof UnresolvedStar star
                    && star.target().isEmpty()
                    && call.nameParts().head().equalsIgnoreCase("count")))
        .flatMap(part -> objectionTo(part).stream())
        .findFirst();
  }

  /** Estimates the size of a node's value, and throws if the node is not recognised. */
  private long bytesOf(Expression node) {
    Preconditions.checkArgument(++nodes <= MAX_NODES, "has too many parts");
    if (node instanceof UnresolvedAttribute) {
      return COLUMN_BYTES;
    }
    if (node instanceof Literal literal) {
      return Math.max(1, literal.toString().length());
    }
    // The parser gives an extraction such as v:a an alias.
    if (node instanceof Alias alias && alias.child().nodeName().equals("SemiStructuredExtract")) {
      return bytesOf(alias.child());
    }
    List<Expression> arguments = Scalas.list(node.children());
    String kind = node.getClass().getSimpleName();
    String function =
        node instanceof UnresolvedFunction call
            ? String.join(".", Scalas.list(call.nameParts())).toLowerCase(Locale.ROOT)
            : "";
    boolean matches = MATCHING.contains(function) || PATTERN_OPERATORS.contains(kind);
    Preconditions.checkArgument(
        matches
            || OPERATORS.contains(kind)
            || Stream.of(PLAIN, DOUBLING, EXPANDING, SIZED, REPLACING, JOINING)
                .anyMatch(known -> known.contains(function)),
        "uses %s, which Turnout does not know to depend on the row alone",
        function.isEmpty() ? kind : function);
    long[] sizes = arguments.stream().mapToLong(this::bytesOf).toArray();
    Preconditions.checkArgument(
        !matches || (sizes.length > 0 && Exprs.contains(arguments.get(0), Attribute.class)),
        "matches a constant against a pattern");
    long bytes = sizes.length == 0 ? 1 : resultBytes(function, arguments, sizes);
    Preconditions.checkArgument(bytes <= MAX_VALUE_BYTES, "could compute a very large value");
    return bytes;
  }

  private static long resultBytes(String function, List<Expression> arguments, long[] sizes) {
    long total = Arrays.stream(sizes).sum();
    if (SIZED.contains(function) && sizes.length > 1) {
      long size =
          arguments.get(1) instanceof Literal literal && literal.value() instanceof Integer number
              ? Math.abs(number.longValue())
              : Long.MAX_VALUE;
      Preconditions.checkArgument(
          size <= MAX_SIZE_ARGUMENT,
          "calls %s with a size that is not a number of up to %s",
          function,
          MAX_SIZE_ARGUMENT);
      return function.equals("repeat") ? total * Math.max(1, size) : total + size;
    }
    if (function.equals("format_string")) {
      Preconditions.checkArgument(
          arguments.get(0) instanceof Literal format
              && !UNSAFE_FORMAT.matcher(format.toString()).find(),
          "calls format_string with a format that is computed, has a time, or is 100 or more wide");
      return sizes[0] * (total + COLUMN_BYTES);
    }
    if (JOINING.contains(function)) {
      return sizes[0] * Math.max(1, total - sizes[0]);
    }
    if (REPLACING.contains(function) && sizes.length > 2) {
      return (sizes[0] + 1) * sizes[2] + sizes[1];
    }
    if (DOUBLING.contains(function)) {
      return 2 * total;
    }
    return EXPANDING.contains(function) ? 4 * total + COLUMN_BYTES : total + 1;
  }
}
