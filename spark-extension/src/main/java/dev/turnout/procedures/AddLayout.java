package dev.turnout.procedures;

import dev.turnout.catalog.ProxyStore;
import dev.turnout.catalyst.Catalyst;
import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Tables;
import dev.turnout.delta.Definition;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.DeltaTables;
import dev.turnout.delta.SharedSchema;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.domain.Column;
import dev.turnout.domain.KeyType;
import dev.turnout.errors.UserError;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.proxy.managed.Disposal;
import dev.turnout.proxy.managed.Followers;
import dev.turnout.proxy.managed.Neighbours;
import dev.turnout.proxy.sync.FollowerSync;
import dev.turnout.proxy.sync.FollowerSync.Rebuild;
import dev.turnout.proxy.sync.LayoutProperties;
import dev.turnout.proxy.sync.Outcome;
import dev.turnout.proxy.sync.Owned;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyDefinition;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.support.Folder;
import dev.turnout.support.Scalas;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * {@code CALL turnout.add_layout}. It creates an empty table, fills it in one commit, and only then
 * lists it in the proxy.
 */
final class AddLayout {
  static final Procedure PROCEDURE =
      new Procedure(
          "add_layout",
          "Builds a sorted copy of a managed proxy's rows, and adds it as a follower.",
          List.of(
              Procedure.required("table"),
              Procedure.required("name"),
              Procedure.required("sorted_by"),
              Procedure.optional("location", DataTypes.StringType),
              Procedure.optional("partitioned_by", DataTypes.StringType)),
          Maintenance.OUTCOME,
          arguments -> new AddLayout(arguments).run());

  private final ProxyTable proxy;
  private final Followers followers;
  private final DeltaSnapshot primary;
  private final String name;
  private final TableName table;
  private final SortKeys keys;
  private final List<String> partitions;
  private final Optional<String> location;

  private AddLayout(Arguments arguments) {
    if (DeltaTables.locationOf(arguments.table()).isPresent()) {
      throw UserError.WRONG_KIND_OF_TABLE.of(
          "%1$s is not a proxy. For a second layout under its own name: CREATE INDEX name ON %1$s (keys) INCLUDE (*). For one that other engines can read too, put a proxy over it first: CREATE TABLE p USING proxy OPTIONS (targets = '%1$s', sync = 'immediate').",
          arguments.text("table"));
    }
    proxy = arguments.storedProxy();
    followers = new Followers(proxy);
    primary = proxy.targets().openDefault().table();
    // The copy is a new table of the caller's, to which none of the primary's policies extend.
    Authorization.checkSeesEverything(primary);
    Authorization.checkMayMaintain(primary);
    Authorization.checkMayAlter(primary.session(), proxy.fullName());
    name = arguments.text("name");
    table = proxy.fullName().sibling(name);
    checkName(table);
    keys =
        arguments.parsed(
            "sorted_by",
            "List columns or expressions with commas between them, and no ASC or DESC: a layout serves both directions.",
            text -> checked(new SortKeys(text), primary));
    partitions =
        arguments.optionalText("partitioned_by").isEmpty()
            ? List.of()
            : arguments.parsed(
                "partitioned_by",
                "List columns with commas between them.",
                text -> partitionColumns(text, primary));
    // The location is made absolute, since a metastore and Delta read a relative one differently.
    location =
        arguments
            .optionalText("location")
            .map(path -> Folder.at(new Path(path), primary.hadoopConf()).toString());
  }

  private List<Row> run() {
    if (proxy.targets().find(name).isPresent()) {
      throw UserError.ALREADY_EXISTS.of(
          "%s is already a target of proxy %s. Choose another name, or call turnout.remove_layout first.",
          name, proxy.name());
    }
    Authorization.checkMayRun(
        primary.session(),
        "CREATE TABLE %s (probe INT) USING delta %s"
            .formatted(
                table.sql(), location.map(path -> "LOCATION " + Exprs.quoted(path)).orElse("")));
    Neighbours neighbours = new Neighbours(proxy.fullName());
    Optional<DeltaSnapshot> existing = table.load().flatMap(DeltaSnapshot::latestOf);
    Optional<Folder> folder =
        existing.map(DeltaSnapshot::location).or(this::directory).map(neighbours::folder);
    if (existing
        .map(found -> !isOurs(found))
        .orElseGet(() -> !table.isPath() && table.load().isPresent())) {
      throw UserError.ALREADY_EXISTS.of(
          "Table %s already exists, and is no layout of this primary with these keys. Choose another name.",
          name);
    }
    folder.ifPresent(own -> neighbours.checkApart(own, table, proxy.targets().openOthers(name)));
    boolean startsEmpty = existing.isEmpty() && folder.map(this::clear).orElse(false);
    Outcome outcome;
    try {
      if (existing.isEmpty()) {
        create();
      }
      outcome = followers.sync(name, Rebuild.KEEPING_COMMITS);
    } catch (Exception failure) {
      if (existing.isEmpty()) {
        discard(startsEmpty, failure);
      }
      throw failure;
    }
    ProxyStore.changeTargets(proxy.fullName(), targets -> targets.add(name));
    // This second sync copies what writers committed during the build.
    followers.syncOrWarn(name);
    return Maintenance.rows(Map.of(name, outcome));
  }

  private void create() {
    Map<String, String> properties =
        new HashMap<>(LayoutProperties.of(primary, keys, table.canonical()));
    properties.put(TableCatalog.PROP_PROVIDER, "delta");
    location.ifPresent(path -> properties.put(TableCatalog.PROP_LOCATION, path));

    StructType schema =
        CharVarcharUtils.getRawSchema((StructType) SharedSchema.of(primary.schema()));
    Transform[] layout =
        partitions.stream()
            .map(QuotingUtils::quoteIdentifier)
            .map(Expressions::identity)
            .toArray(Transform[]::new);
    Scalas.io(
        () ->
            Catalyst.createTable(
                table.tables(), table.identifier(), Tables.columnsOf(schema), layout, properties));
  }

  /** Readies a folder for a new table, and returns false if it holds a layout to take up again. */
  private boolean clear(Folder folder) {
    Optional<DeltaSnapshot> found = tableAt(folder.path());
    if (found.isEmpty()) {
      Owned.deleteIfEmptyLog(folder);
    } else if (LayoutProperties.isUnfilled(found.get(), table.canonical())) {
      // Delta would refuse to create a managed table over what an interrupted creation left.
      Owned.layout(name, table.canonical(), found.get(), primary).delete();
    } else if (location.isPresent() && isOurs(found.get())) {
      return false;
    }
    if (!folder.entries().isEmpty()) {
      throw UserError.LOCATION_IN_USE.of(
          "The directory of layout %s, %s, already holds %s. Choose an empty one.",
          name,
          folder,
          found
              .map(other -> "the Delta table with the id " + other.tableId().id())
              .orElse("files"));
    }
    return true;
  }

  /** Leaves nothing behind of a table that this call created and could not fill. */
  private void discard(boolean startedEmpty, Exception failure) {
    try {
      table
          .load()
          .flatMap(DeltaSnapshot::latestOf)
          .filter(created -> LayoutProperties.isUnfilled(created, table.canonical()))
          .ifPresent(
              created -> {
                Owned owned = Owned.layout(name, table.canonical(), created, primary);
                if (startedEmpty) {
                  owned.deleteWithLitter();
                } else {
                  owned.delete();
                }
                Disposal.forget(table, new TableStorage(created).folder());
              });
    } catch (Exception second) {
      failure.addSuppressed(second);
    }
  }

  /** Returns the layout's directory, or empty if another catalog will choose it. */
  private Optional<Path> directory() {
    if (location.isPresent() || table.isPath()) {
      return Optional.of(new Path(location.orElse(table.name())));
    }
    return Optional.of(table)
        .filter(TableName::isInSessionCatalog)
        .map(own -> new Path(ProxyStore.defaultLocation(own)));
  }

  private Optional<DeltaSnapshot> tableAt(Path path) {
    return new TableName(proxy.fullName().catalog(), List.of("delta"), path.toString())
        .load()
        .flatMap(DeltaSnapshot::latestOf);
  }

  /**
   * Whether an existing table is an interrupted build or a removed layout with this primary and
   * these keys, and so may be taken up again. No other table is overwritten.
   */
  private boolean isOurs(DeltaSnapshot layout) {
    Definition found = layout.definition();
    return LayoutProperties.namesPrimary(layout, primary)
        && SortKeys.of(found).equals(Optional.of(keys))
        && found.partitionColumns().equals(partitions)
        && (LayoutProperties.isUnfilled(layout, table.canonical())
            || FollowerSync.isProven(proxy.targets().openDefault().table(), layout));
  }

  /** Checks the name early, since Delta makes the table's folder before the metastore checks it. */
  private static void checkName(TableName table) {
    boolean valid =
        table.isPath()
            ? table.namespace().size() == 1
                && table.namespace().get(0).equalsIgnoreCase("delta")
                && new Path(table.name()).isAbsolute()
            : !table.isInSessionCatalog()
                || (table.namespace().size() == 1 && table.name().matches("\\w{1,128}"));
    if (!valid) {
      throw UserError.INVALID_NAME.of(
          "A layout cannot be named '%s'. Use up to 128 letters, digits and underscores, or delta.`/an/absolute/path`.",
          table.name());
    }
    if (!table.isPath() && !table.hasDatabase()) {
      throw UserError.NOT_FOUND.of(
          "The database of %s does not exist. Create it first.", table.sql());
    }
  }

  private static SortKeys checked(SortKeys keys, DeltaSnapshot primary) {
    keys.checkSize();
    org.apache.spark.sql.Column[] columns =
        keys.expressions().stream()
            .map(ExpressionUtils::column)
            .toArray(org.apache.spark.sql.Column[]::new);
    boolean valid =
        columns.length > 0
            && keys.columns().stream()
                .allMatch(path -> Column.find(path, primary.schema()).isPresent())
            && primary.rows().select(columns).queryExecution().analyzed() instanceof Project project
            && !project.exists(node -> !(node instanceof Project) && node.children().nonEmpty())
            && Scalas.list(project.expressions()).stream()
                .allMatch(
                    key ->
                        ScanFilter.isRowLocal(key)
                            && key.references().nonEmpty()
                            && RowOrdering.isOrderable(key.dataType()));
    if (!valid) {
      throw UserError.INVALID_ARGUMENT.of(
          "Cannot sort by '%s'. Each key must be a sortable column, or a deterministic expression of one row. The columns are %s.",
          keys.text(), String.join(", ", primary.schema().fieldNames()));
    }
    return keys;
  }

  private static List<String> partitionColumns(String list, DeltaSnapshot primary) {
    return ProxyDefinition.splitList(list).stream()
        .map(
            text ->
                Column.find(
                        Scalas.list(UnresolvedAttribute.parseAttributeName(text)), primary.schema())
                    .filter(
                        column ->
                            column.path().size() == 1
                                && column.type().isReliable()
                                && column.type().kind() != KeyType.Kind.BINARY)
                    .orElseThrow(
                        () ->
                            UserError.INVALID_ARGUMENT.of(
                                "Cannot partition by %s. It must be a top-level column of strings, exact numbers, dates, timestamps or booleans.",
                                text))
                    .root())
        .toList();
  }
}
