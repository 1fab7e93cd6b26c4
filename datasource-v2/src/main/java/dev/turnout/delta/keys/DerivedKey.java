package dev.turnout.delta.keys;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.hash.Hashing;
import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.ExpressionRules;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.Definition;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.KeyGrammar;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.errors.UserError;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.predicate.Searched;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.TimeZoneAwareExpression;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.VariantType;
import org.jspecify.annotations.Nullable;

/**
 * A key that is computed from the row, such as {@code attrs['order']}. Delta keeps no statistics
 * for one, so Turnout tags each file that it writes with the key's bounds.
 *
 * <p>Its column is named by a fingerprint of the expression, the stored columns that it reads and
 * the settings that could change its value. Bounds are thus used only where they still hold. {@link
 * KeyGrammar} admits only functions that depend on no other setting.
 *
 * @param expression in the form that the optimizer gives it in a query
 */
public record DerivedKey(Expression expression, Column column) {
  private static final String TAG = "turnout.bounds.";
  private static final int MAX_BOUND_BYTES = 64;
  private static final Pattern SETTINGS =
      Pattern.compile(
          "spark\\.sql\\.(legacy|icu|mapKeyDedupPolicy|decimalOperations|session\\.collation).*");

  /** Returns a layout's sort keys that need their own bounds, as column statistics cannot serve. */
  public static List<DerivedKey> of(DeltaSnapshot table) {
    return of(table.definition(), table.session());
  }

  public static List<DerivedKey> of(Definition table, SparkSession spark) {
    return SortKeys.of(table).stream()
        .flatMap(keys -> keys.recognised().stream())
        .filter(key -> !(key instanceof UnresolvedAttribute))
        .flatMap(key -> ofSortKey(key, table, spark).stream())
        .toList();
  }

  private static Optional<DerivedKey> ofSortKey(
      Expression unresolved, Definition table, SparkSession spark) {
    try {
      Expression key = resolved(unresolved, table, spark);
      return ScanFilter.columnUnder(key, table.schema()).isPresent()
          ? Optional.empty()
          : of(key, table, spark.sessionState().conf());
    } catch (Exception copiedToAnotherTable) {
      Cancellation.passOn(copiedToAnotherTable);
      return Optional.empty();
    }
  }

  /** An expression over a table's columns, in the form that the optimizer gives it in a query. */
  public static Expression resolved(Expression unresolved, Definition table, SparkSession spark) {
    LogicalPlan plan =
        spark
            .createDataFrame(List.<Row>of(), table.schema())
            .select(ExpressionUtils.column(unresolved))
            .queryExecution()
            .analyzed();
    if (!(plan instanceof Project project && project.child().children().isEmpty())) {
      throw UserError.INVALID_ARGUMENT.of(
          "A key must be an expression of one row, which %s is not. Use a column.",
          unresolved.sql());
    }
    return Exprs.simplified(Exprs.unaliased(plan.expressions().head()));
  }

  /**
   * Whether a key casts text to a timestamp, even inside another value. That reads the clock:
   * '10:00' becomes ten o'clock today.
   */
  private static boolean readsClock(Expression key) {
    return key.exists(
        node ->
            (node instanceof Cast || node instanceof VariantGet)
                && holds(node.children().head().dataType(), StringType.class, VariantType.class)
                && holds(node.dataType(), TimestampType.class)
                && !(node instanceof Cast cast
                    && DataType.equalsStructurally(
                        cast.child().dataType(), cast.dataType(), true)));
  }

  /**
   * Whether a cast depends on the time zone. Spark's own test overlooks a timestamp inside a value
   * that is cast to a string.
   */
  private static boolean readsZone(Cast cast) {
    DataType from = cast.child().dataType();
    return cast.needsTimeZone()
        || (!(from instanceof AtomicType) && holds(from, TimestampType.class, VariantType.class));
  }

  private static boolean holds(DataType type, Class<?>... kinds) {
    return type.existsRecursively(part -> Stream.of(kinds).anyMatch(kind -> kind.isInstance(part)));
  }

  /**
   * Returns the key for a {@link #resolved} expression, or empty unless its type is ordered and it
   * has one fixed value for each stored row.
   */
  public static Optional<DerivedKey> of(Expression key, Definition table, SQLConf conf) {
    KeyType type = KeyType.of(key.dataType());
    if (!type.isOrdered() || !isFixed(key)) {
      return Optional.empty();
    }
    String name = nameOf(meaning(key, table.schema(), conf));
    return Optional.of(
        new DerivedKey(
            ExpressionRules.rewritten(ScanFilter.anonymous(key, table.schema())),
            new Column(List.of(name), type, key.sql())));
  }

  /**
   * Returns the key that stands for the terms of a {@link #resolved} expression, or empty unless
   * that has one fixed value for each stored row.
   */
  public static Optional<DerivedKey> ofTerms(Expression value, DeltaSnapshot table) {
    if (!isFixed(value)) {
      return Optional.empty();
    }
    // A column's terms depend on no setting, and are the same for every width of integer.
    String meaning =
        Column.of(value, table.schema())
            .map(
                column ->
                    table.columns().physicalPath(column)
                        + value
                            .dataType()
                            .catalogString()
                            .replaceAll("\\b(tiny|small|big)int\\b", "int"))
            .orElseGet(() -> meaning(value, table.definition().schema(), table.conf()));
    return Optional.of(
        new DerivedKey(
            new Searched(
                ExpressionRules.rewritten(
                    ScanFilter.anonymous(value, table.definition().schema()))),
            new Column(
                List.of(nameOf("terms;" + meaning)),
                KeyType.of(DataTypes.BinaryType),
                value.sql())));
  }

  private static boolean isFixed(Expression key) {
    return !key.references().isEmpty() && ExprTraits.isRepeatable(key) && !readsClock(key);
  }

  private static String nameOf(String meaning) {
    return TAG + Hashing.sha256().hashUnencodedChars(meaning).toString().substring(0, 16);
  }

  /** Describes all that the key's value in a stored row depends on. */
  private static String meaning(Expression key, StructType schema, SQLConf conf) {
    Expression stored =
        Exprs.replace(
            key,
            node ->
                node instanceof AttributeReference column
                    ? Exprs.attribute(
                        Definition.shape(schema.apply(column.name())),
                        column.dataType(),
                        new ExprId(0, new UUID(0, 0)))
                    : node);
    boolean zoned =
        key.exists(
            node ->
                node instanceof Cast cast
                    ? readsZone(cast)
                    : node instanceof TimeZoneAwareExpression
                        || node instanceof Invoke
                        || node.dataType() instanceof DatetimeType);
    // The SQL text leaves out some arguments, such as the type that variant_get returns.
    List<String> types =
        Lists.transform(
            Exprs.findAll(Scalas.seqOf(stored), Expression.class),
            node -> node.dataType().catalogString());
    return String.join(
        ";",
        stored.sql(),
        stored.toString(),
        types.toString(),
        zoned ? conf.sessionLocalTimeZone() : "",
        settings(conf));
  }

  /** The settings, other than the zone, that can change an expression's value. */
  public static String settings(SQLConf conf) {
    return conf.ansiEnabled()
        + ";"
        + new TreeMap<>(
            Maps.filterKeys(Scalas.javaMap(conf.getAllConfs()), SETTINGS.asMatchPredicate()::test));
  }

  /** Why no query would hold this key once it is optimized, as in "Spark rewrites it to a". */
  public Optional<String> whyNeverMatched(StructType schema) {
    Expression shorter = ExpressionRules.withOneCaseChange(expression);
    return shorter.equals(expression)
            && !shorter.references().isEmpty()
            && Column.of(shorter, schema).isEmpty()
        ? Optional.empty()
        : Optional.of("Spark rewrites it to " + shorter.sql());
  }

  /** Returns the key as a column over some rows of its table. */
  public org.apache.spark.sql.Column over(Dataset<Row> rows) {
    return ExpressionUtils.column(
        Exprs.replace(
            expression,
            node ->
                node instanceof AttributeReference own
                    ? rows.queryExecution()
                        .analyzed()
                        .output()
                        .apply(rows.schema().fieldIndex(own.name()))
                    : node));
  }

  /**
   * Returns the tag for a file with these bounds. They are in Catalyst's internal form, and null if
   * every value is NULL.
   */
  public Map<String, String> tag(@Nullable Object min, @Nullable Object max) {
    return Map.of(
        column.root(),
        min == null || max == null
            ? ""
            : text(column.type().encode(min), false) + "," + text(column.type().encode(max), true));
  }

  private static String text(Key bound, boolean upper) {
    if (!(bound instanceof Key.Bytes bytes)) {
      return bound.text();
    }
    Key.Bytes cut =
        new Key.Bytes(
            Arrays.copyOf(bytes.value(), Math.min(bytes.value().length, MAX_BOUND_BYTES)));
    Key kept =
        upper && !cut.equals(bytes) ? Objects.requireNonNullElse(cut.afterPrefix(), bytes) : cut;
    return kept.text();
  }

  /** The least and the greatest value that a file's tags give for the key of that name. */
  public static Optional<List<Key>> boundsIn(Map<String, String> tags, String name, KeyType type) {
    return Optional.ofNullable(Strings.emptyToNull(tags.get(name)))
        .map(tag -> Splitter.on(',').splitToStream(tag).map(type::parse).toList());
  }

  /** Whether a file has this key's tag. */
  public boolean isTaggedIn(DataFile file) {
    return file.tags().containsKey(column.root());
  }
}
