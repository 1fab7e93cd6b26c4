package dev.turnout.proxy.table;

import com.google.common.base.Suppliers;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.errors.UserError;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Target;
import dev.turnout.scan.exec.TurnoutScan;
import dev.turnout.support.Cancellation;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TruncatableTable;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.DataType$;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.jspecify.annotations.Nullable;

/**
 * One name over several Delta tables that hold the same rows.
 *
 * <p>It opens no target until asked, so that a broken proxy can still be altered and dropped. Each
 * query works on its own {@link #pinned} copy, which knows one version of each target.
 */
public final class ProxyTable implements SupportsRead, SupportsWrite, TruncatableTable {
  /** The scan option that forces a target. */
  public static final String TARGET_OPTION = "target";

  /** The scan option that forces an index, also on a plain table. */
  public static final String INDEX_OPTION = "index";

  private static final Set<String> HISTORY_OPTIONS =
      Set.of("versionasof", "timestampasof", "readchangefeed", "readchangedata");

  private final TableName name;
  private final Map<String, String> options;
  private final Map<String, String> otherProperties;
  private final Supplier<Optional<Target>> analysed;
  private final Supplier<Optional<String>> analysedName;
  private final Supplier<StructType> schema;
  private final @Nullable LayoutSet source;
  private final boolean isPinned;

  /** {@code storedSchema} is shown while the default target cannot be opened. */
  public ProxyTable(
      TableName name,
      Map<String, String> options,
      Map<String, String> otherProperties,
      StructType storedSchema) {
    this.name = name;
    this.options = options;
    this.otherProperties = otherProperties;
    this.analysed = Suppliers.memoize(this::openDefault);
    this.analysedName = Suppliers.memoize(() -> analysed.get().map(target -> target.table().sql()));
    this.schema = Suppliers.memoize(() -> analysed.get().map(ProxySchema::of).orElse(storedSchema));
    this.source = null;
    this.isPinned = false;
  }

  private ProxyTable(ProxyTable unpinned, Map<String, String> options, @Nullable LayoutSet source) {
    this.name = unpinned.name;
    this.options = options;
    this.otherProperties = unpinned.otherProperties;
    this.schema = unpinned.schema;
    this.analysedName = unpinned.analysedName;
    // Spark's cache hands a copy to later statements, for which the name may mean another table.
    this.analysed = Optional::empty;
    this.source = source;
    this.isPinned = true;
  }

  public TableName fullName() {
    return name;
  }

  /** The options as stored, by lower-case name, which may not be valid. */
  public Map<String, String> options() {
    return options;
  }

  /** Returns the default target that analysis saw, or empty if that failed or this is pinned. */
  public Optional<Target> analysedDefault() {
    return analysed.get();
  }

  /** Whether analysis took this table for the default target, which may have changed since. */
  public boolean wasAnalysedAs(DeltaSnapshot table) {
    return analysedName.get().equals(Optional.of(table.sql()));
  }

  /** Opens and checks every target. */
  public LayoutSet open() {
    return targets().open();
  }

  /** Opens the current layouts. It reuses the primary that analysis opened if still the latest. */
  public LayoutSet openForQuery() {
    Targets targets = targets();
    return isManaged()
        ? targets.around(
            analysed
                .get()
                .filter(primary -> primary.table().isStillLatest())
                .orElseGet(targets::openDefault),
            true)
        : open();
  }

  /**
   * Returns a copy that reads these versions, and equals only a copy with the same ones. If {@code
   * versions} is null, each read opens the targets.
   */
  public ProxyTable pinned(@Nullable LayoutSet versions) {
    return new ProxyTable(this, options, versions);
  }

  /** Whether this is a query's own copy, and not the proxy as its catalog gave it. */
  public boolean isPinned() {
    return isPinned;
  }

  /** The proxy as its catalog defines it now. A DataFrame or a view may hold an older one. */
  public ProxyTable current() {
    return name.name().equals(ProxyProvider.ANONYMOUS)
        ? this
        : name.load()
            .filter(table -> table instanceof ProxyTable stored && !stored.options.equals(options))
            .map(table -> new ProxyTable(this, ((ProxyTable) table).options, null))
            .orElse(this);
  }

  /** Returns a managed proxy's primary's partitioning, by which Spark chooses how to overwrite. */
  @Override
  public Transform[] partitioning() {
    return isManaged() && targets().stateOf(targets().defaultName()).target() != null
        ? loadPrimary().partitioning()
        : new Transform[0];
  }

  /** Whether Turnout keeps the targets equal. False if the definition is not valid. */
  public boolean isManaged() {
    try {
      return ProxyDefinition.parse(options).isManaged();
    } catch (Exception invalid) {
      return false;
    }
  }

  /** Whether both are managed, and write to the same table. */
  public boolean hasPrimaryOf(ProxyTable other) {
    return isManaged()
        && other.isManaged()
        && targets().primaryName().sameAs(other.targets().primaryName());
  }

  /** The default target, as its catalog gives it. */
  public Table loadPrimary() {
    Targets targets = targets();
    targets.openDefault();
    return targets.primaryName().load().orElseThrow();
  }

  private void checkUnchanged(LayoutSet versions) {
    StructType current = ProxySchema.of(versions.byDefault().target());
    for (StructField field : schema().fields()) {
      boolean unchanged =
          current.getFieldIndex(field.name()).isDefined()
              && DataType$.MODULE$.equalsIgnoreCompatibleNullability(
                  new StructType().add(current.apply(field.name())), new StructType().add(field));
      if (!unchanged) {
        throw UserError.SCHEMA_CHANGED.of(
            "Column %s of proxy %s has changed in target %s since this DataFrame or view was made."
                + " Make it again.",
            field.name(), name(), versions.byDefault().target().name());
      }
    }
  }

  public Targets targets() {
    return new Targets(name, ProxyDefinition.parse(options));
  }

  private Optional<Target> openDefault() {
    try {
      return Optional.of(targets().openDefault());
    } catch (Exception broken) {
      Cancellation.passOn(broken);
      // A read opens the targets again, and reports the failure then.
      return Optional.empty();
    }
  }

  @Override
  public String name() {
    return name.name();
  }

  /** Identifies the options and schema, since Spark reuses a cached relation with the same id. */
  @SuppressWarnings("MissingOverride") // Spark 4.0 does not ask.
  public String id() {
    return options + schema().json();
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return schema.get();
  }

  @Override
  public Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>(otherProperties);
    options.forEach(
        (option, value) -> {
          properties.put(option, value);
          properties.put(TableCatalog.OPTION_PREFIX + option, value);
        });
    properties.put(TableCatalog.PROP_PROVIDER, ProxyDefinition.PROVIDER);
    return properties;
  }

  /** Claims writes and streaming, so that Turnout's rules can redirect or refuse them. */
  @Override
  public Set<TableCapability> capabilities() {
    return EnumSet.of(
        TableCapability.BATCH_READ,
        TableCapability.MICRO_BATCH_READ,
        TableCapability.BATCH_WRITE,
        TableCapability.TRUNCATE,
        TableCapability.STREAMING_WRITE,
        TableCapability.ACCEPT_ANY_SCHEMA);
  }

  /**
   * Builds a scan with no pushdown. Spark calls this where Turnout's rules do not run, and for the
   * copy of a write's query that is never executed.
   */
  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap scanOptions) {
    LayoutSet layouts = pinned(null).layouts(scanOptions);
    if (source == null
        || layouts
            .table()
            .conf()
            .optimizerExcludedRules()
            .exists(rules -> rules.contains("dev.turnout"))) {
      // No rule has shown the read to the session's authorization.
      Authorization.checkSeesEverything(defaultTable());
    }
    return () -> new TurnoutScan(ScanPlan.of(ScanRequest.of(layouts, schema(), List.of())));
  }

  /** Returns the layouts that a read with these options may choose from. */
  public LayoutSet layouts(CaseInsensitiveStringMap scanOptions) {
    checkScanOptions(scanOptions.keySet());
    LayoutSet layouts = source != null ? source : open();
    checkUnchanged(layouts);
    if (!scanOptions.containsKey(TARGET_OPTION)) {
      return Settings.ENABLED.in(layouts.table().conf())
          ? layouts
          : layouts.forcedTo(layouts.byDefault());
    }
    String listed = targets().named(scanOptions.get(TARGET_OPTION).strip(), TARGET_OPTION);
    return layouts.forcedTo(
        layouts.paths().stream()
            .filter(path -> path.target().name().equals(listed))
            .findFirst()
            .orElseThrow(
                () ->
                    UserError.UNUSABLE_TARGET.of(
                        "Target %s of proxy %s cannot serve reads now: %s. %s out the option 'target'.",
                        listed,
                        name(),
                        layouts.passedOver().get(listed),
                        isManaged() ? "Call turnout.sync, or leave" : "Leave")));
  }

  /** The default target at the version that a read sees, whichever target it forces. */
  public DeltaSnapshot defaultTable() {
    return source != null ? source.table() : targets().openDefault().table();
  }

  /** Whether an option, in lower case, is about one read and not about the proxy. */
  static boolean isScanOption(String option) {
    return option.equals(TARGET_OPTION)
        || option.equals(INDEX_OPTION)
        || HISTORY_OPTIONS.contains(option);
  }

  /** Refuses the options that a read does not take. {@code names} must be in lower case. */
  void checkScanOptions(Set<String> names) {
    for (String option : names) {
      if (HISTORY_OPTIONS.contains(option)) {
        throw noHistory();
      }
      if (!isScanOption(option) && !options.containsKey(option)) {
        throw UserError.INVALID_OPTION.of(
            "Unknown option '%s' for a read of proxy %s. A read takes only '%s' and '%s'.",
            option, name(), TARGET_OPTION, INDEX_OPTION);
      }
    }
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    throw readOnly();
  }

  @Override
  public boolean truncateTable() {
    throw readOnly();
  }

  public RuntimeException readOnly() {
    return UserError.READ_ONLY.of(
        "Proxy %s is read-only. Make the change to each of its targets instead: %s. Or write through a named proxy that has sync = 'immediate'.",
        name(), targetList());
  }

  public RuntimeException noHistory() {
    return UserError.UNSUPPORTED.of(
        "Proxy %s has no time travel or change feed, since each target has its own versions. Read"
            + " one of its targets instead: %s.",
        name(), targetList());
  }

  public RuntimeException noSingleTable() {
    return UserError.UNSUPPORTED.of(
        "Proxy %s has sync = 'external', so each target has its own log and files. Name one of them instead: %s.",
        name(), targetList());
  }

  public RuntimeException noStreaming() {
    return UserError.UNSUPPORTED.of(
        "Proxy %s does not support streaming reads. Stream from one of its targets instead: %s.",
        name(), targetList());
  }

  private String targetList() {
    return options.getOrDefault(ProxyDefinition.TARGETS, "");
  }

  /** Compares versions too, so a query that pinned other versions never hits Spark's cache. */
  @Override
  public boolean equals(Object other) {
    return other instanceof ProxyTable proxy
        && name.sameAs(proxy.name)
        && options.equals(proxy.options)
        && versions().equals(proxy.versions());
  }

  /** Returns the pinned versions that decide the rows: for a managed proxy, only the primary's. */
  private List<AccessPath> versions() {
    return source == null ? List.of() : isManaged() ? List.of(source.byDefault()) : source.paths();
  }

  @Override
  public int hashCode() {
    return options.hashCode();
  }
}
