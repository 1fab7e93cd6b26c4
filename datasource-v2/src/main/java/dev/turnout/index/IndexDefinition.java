package dev.turnout.index;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.support.UserError;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;

/**
 * An index as it is stored. Columns go by their physical names, which no rename changes.
 *
 * @param keys SQL expressions with commas between them
 * @param include top-level columns, or just {@link #ALL}
 * @param meanings for each key that is computed, the {@link dev.turnout.delta.DerivedKey
 *     fingerprint} of its value
 */
public record IndexDefinition(
    int format,
    String id,
    String name,
    String keys,
    List<String> include,
    String upkeep,
    List<String> meanings) {
  static final int FORMAT = 2;
  static final List<String> ALL = List.of("*");
  private static final String AUTO = "auto";

  /** A later format may lack these fields. */
  public IndexDefinition {
    include = Objects.requireNonNullElse(include, List.of());
    upkeep = Objects.requireNonNullElse(upkeep, "");
  }

  /** Checks what a user asked for, with columns by the names that the table shows. */
  public static IndexDefinition of(
      DeltaSnapshot table, String name, SortKeys keys, List<String> include, String upkeep) {
    String mode = upkeep.strip().toLowerCase(Locale.ROOT);
    if (!List.of(AUTO, "manual").contains(mode)) {
      throw UserError.INVALID_OPTION.of(
          "The option upkeep must be 'auto' or 'manual', not '%s'.", upkeep);
    }
    List<IndexKey> bound = IndexKey.all(keys, table);
    return new IndexDefinition(
        FORMAT,
        UUID.randomUUID().toString(),
        checkedName(name),
        keys.renamed(
                path ->
                    table.columns().physicalPath(Column.find(path, table.schema()).orElseThrow()))
            .text(),
        include.contains("*")
            ? ALL
            : include.stream().map(column -> included(column, table)).distinct().toList(),
        mode,
        IndexKey.meaningsOf(bound));
  }

  /** A name is also a file's, and letter case does not tell two apart. */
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

  boolean describesSame(IndexDefinition other) {
    return equals(
        new IndexDefinition(
            other.format, id, other.name, other.keys, other.include, other.upkeep, other.meanings));
  }
}
