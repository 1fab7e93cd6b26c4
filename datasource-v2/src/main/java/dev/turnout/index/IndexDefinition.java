package dev.turnout.index;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.turnout.catalyst.SqlPhrase;
import dev.turnout.delta.Definition;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.KeyGrammar;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.errors.UserError;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * An index as it is stored. Columns go by their physical names, which no rename changes.
 *
 * @param keys SQL expressions with commas between them
 * @param include top-level columns, or just {@link #ALL}; for a summary, aggregates as SQL
 * @param meanings for each key or aggregated value that is computed, the {@link
 *     dev.turnout.delta.keys.DerivedKey fingerprint} of its value
 * @param erasure whose VACUUM erases it: {@code any} engine's, or only {@code turnout}'s
 * @param kind the name of its {@link IndexKind}
 */
public record IndexDefinition(
    int format,
    String id,
    String name,
    String keys,
    List<String> include,
    String upkeep,
    List<String> meanings,
    String erasure,
    String kind) {
  private static final int FORMAT = 3;
  private static final int FIRST_FORMAT = 2;
  private static final String ANY = "any";
  private static final String TURNOUT = "turnout";
  public static final List<String> ALL = List.of("*");
  private static final String AUTO = "auto";

  /**
   * Fills in defaults: format 2 lacks {@code erasure} and {@code kind}, and a later format may lack
   * any of these fields.
   */
  public IndexDefinition {
    include = Objects.requireNonNullElse(include, List.of());
    upkeep = Objects.requireNonNullElse(upkeep, "");
    keys = Objects.requireNonNullElse(keys, "");
    meanings = Objects.requireNonNullElse(meanings, List.of());
    erasure = Objects.requireNonNullElse(erasure, ANY);
    kind = Objects.requireNonNullElse(kind, SortedKind.NAME);
  }

  /**
   * Checks what a user asked for, with columns by the names that the table shows.
   *
   * @param options any of {@code upkeep}, {@code erasure} and {@code kind}
   * @param included columns or aggregates, with commas between them
   */
  public static IndexDefinition of(
      DeltaSnapshot table,
      String name,
      SortKeys typed,
      Map<String, String> options,
      String included) {
    String upkeep = choice(options, "upkeep", AUTO, "manual");
    String erasure = choice(options, "erasure", ANY, TURNOUT);
    SortKeys keys = typed.withoutDirections();
    keys.objection()
        .ifPresent(
            why -> {
              throw UserError.INVALID_ARGUMENT.of(
                  "Cannot index by %s: no query could use a key that %s. Store its value in a column, and index that.",
                  keys.text(), why);
            });
    // A key's fingerprint holds its names, so they must be in the table's case, as when it is read.
    UnaryOperator<List<String>> inTablesCase =
        path -> Column.find(path, table.schema()).map(Column::path).orElse(path);
    SortKeys spelt = keys.renamed(inTablesCase);
    IndexKind kind =
        options.containsKey("kind")
            ? kindOf(options.get("kind"))
            : IndexKey.resolved(spelt, table).stream().anyMatch(TermKind::hasMembers)
                ? TermKind.MEMBERS
                : new SortedKind();
    List<IndexKey> bound = kind.keys(spelt, table);
    List<String> include = itemsOf(included);
    SortKeys aggregates =
        aggregatesOf(kind.namesRows() ? List.of() : include).renamed(inTablesCase);
    List<String> meanings = IndexKey.meaningsOf(bound, aggregates, table);
    kind.over(bound, aggregates, table);
    if (kind instanceof TermKind && !include.isEmpty()) {
      throw UserError.INVALID_OPTION.of(
          "An index on a text, an array, a map or a VARIANT holds no other columns. Leave out INCLUDE.");
    }
    if (kind.mirrorsRows()) {
      // An index serves by its leading key, whatever follows it.
      bound.get(0).checkCanServe(table.schema());
    }
    UnaryOperator<List<String>> physical =
        path -> table.columns().physicalPath(Column.find(path, table.schema()).orElseThrow());
    SortKeys stored = keys.renamed(physical);
    stored.checkSize();
    SortKeys storedAggregates = aggregates.renamed(physical);
    storedAggregates.checkSize();
    return new IndexDefinition(
        FORMAT,
        UUID.randomUUID().toString(),
        checkedName(name),
        stored.text(),
        !kind.namesRows()
            ? itemsOf(storedAggregates.text())
            : include.contains("*")
                ? ALL
                : include.stream().map(column -> included(column, table)).distinct().toList(),
        upkeep,
        meanings,
        erasure,
        kind.name());
  }

  private static List<String> itemsOf(String list) {
    return SqlPhrase.of(list).items().stream()
        .map(SqlPhrase::toString)
        .filter(item -> !item.isEmpty())
        .toList();
  }

  private static SortKeys aggregatesOf(List<String> typed) {
    SortKeys all = new SortKeys(String.join(", ", typed));
    all.checkSize();
    all.syntaxError()
        .map(error -> "cannot be read: " + UserError.causeOf(error))
        .or(all::objectionAsAggregates)
        .ifPresent(
            why -> {
              throw UserError.INVALID_OPTION.of(
                  "A summary cannot include (%s): an item %s. List aggregates such as sum(x), with commas between them.",
                  all.text(), why);
            });
    return all;
  }

  /** Whether the index is a summary. */
  public boolean totalsRows() {
    return kind.equals(SummaryKind.NAME);
  }

  /** Returns a summary's aggregates, and none for another kind. */
  SortKeys aggregates() {
    return new SortKeys(totalsRows() ? String.join(", ", include) : "");
  }

  private static IndexKind kindOf(String typed) {
    String name = typed.strip().toLowerCase(Locale.ROOT);
    return IndexKind.named(name.equals(SortedKind.OTHER_NAME) ? SortedKind.NAME : name)
        .orElseThrow(
            () ->
                UserError.INVALID_OPTION.of(
                    "There is no kind of index named '%s'. Leave the kind out, or choose from: %s.",
                    typed, String.join(", ", Lists.transform(IndexKind.all(), IndexKind::name))));
  }

  private static String choice(
      Map<String, String> options, String option, String byDefault, String other) {
    String given = options.getOrDefault(option, byDefault);
    String choice = given.strip().toLowerCase(Locale.ROOT);
    if (!List.of(byDefault, other).contains(choice)) {
      throw UserError.INVALID_OPTION.of(
          "The option %s must be '%s' or '%s', not '%s'.", option, byDefault, other, given);
    }
    return choice;
  }

  /** Whether what was read from storage is safe to parse, and to make paths of. */
  boolean isWellFormed() {
    return id != null
        && id.matches(IndexStore.UUID_FORM)
        && format >= FIRST_FORMAT
        && (!hasKnownFormat()
            || (KeyGrammar.isSafeToParse(keys)
                && List.of(ANY, TURNOUT).contains(erasure)
                && Stream.concat(include.stream(), meanings.stream()).allMatch(Objects::nonNull)
                && KeyGrammar.isSafeToParse(aggregates().text())));
  }

  public boolean hasKnownFormat() {
    return format <= FORMAT && IndexKind.named(kind).isPresent();
  }

  boolean isHiddenFromVacuum() {
    return erasure.equals(TURNOUT);
  }

  /**
   * Returns a test of whether the index holds a top-level column, given by logical name, or a key
   * reads it.
   */
  public java.util.function.Predicate<String> columnsReadIn(DeltaSnapshot table) {
    Supplier<Set<String>> read =
        Suppliers.memoize(
            () ->
                Stream.concat(
                        include.stream(),
                        Stream.of(new SortKeys(keys), aggregates())
                            .flatMap(text -> text.columns().stream())
                            .map(path -> path.get(0)))
                    .collect(Collectors.toSet()));
    return column ->
        include.equals(ALL)
            || (totalsRows() && table.isPartitionColumn(column))
            || read.get()
                .contains(Definition.physicalName(table.definition().schema().apply(column)));
  }

  /** Suggests a name for an index on some keys. */
  public static String nameFor(String keys) {
    String words = keys.toLowerCase(Locale.ROOT).replaceAll("\\W+", "_");
    return "by_" + StringUtils.left(StringUtils.strip(words, "_"), 100);
  }

  /** Checks an index's name and returns it in lower case. The name is also used as a file name. */
  public static String checkedName(String name) {
    if (!name.strip().matches("\\w{1,128}")) {
      throw UserError.INVALID_NAME.of(
          "An index cannot be named '%s'. Use up to 128 letters, digits and underscores.", name);
    }
    return name.strip().toLowerCase(Locale.ROOT);
  }

  private static String included(String name, DeltaSnapshot table) {
    return Column.find(
            List.of(
                name.matches("`.*`")
                    ? name.substring(1, name.length() - 1).replace("``", "`")
                    : name),
            table.schema())
        .map(column -> table.columns().physicalPath(column).get(0))
        .orElseThrow(
            () ->
                UserError.INVALID_OPTION.of(
                    "Cannot include %s. List top-level columns, or *. The columns are %s.",
                    name, String.join(", ", table.schema().fieldNames())));
  }

  public boolean keepsItself() {
    return upkeep.equals(AUTO);
  }

  public boolean describesSame(IndexDefinition other) {
    return equals(
        new IndexDefinition(
            format,
            id,
            other.name,
            other.keys,
            other.include,
            other.upkeep,
            other.meanings,
            other.erasure,
            other.kind));
  }
}
