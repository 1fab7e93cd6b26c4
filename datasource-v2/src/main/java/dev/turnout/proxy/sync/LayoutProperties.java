package dev.turnout.proxy.sync;

import dev.turnout.delta.Commit;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The table properties of a layout that Turnout builds. */
public final class LayoutProperties {
  /** The primary's name as SQL, by which its policies guard a direct read of the layout. */
  public static final String FOLLOWS = "turnout.follows";

  private static final String BUILT_FROM = "turnout.built_from";

  /** The name under which the layout was built. It exposes a copy made by LIKE or CLONE. */
  private static final String BUILT_AS = "turnout.built_as";

  private static final String VECTORS = "delta.enableDeletionVectors";

  /** The number of leading leaf columns on which Delta collects statistics by default. */
  private static final int INDEXED_LEAVES = 32;

  /**
   * Properties, which Delta hands to Parquet, that keep pages and row groups small. A seek decodes
   * a page and its dictionary, and from an object store fetches a whole row group.
   */
  private static final Map<String, String> SEEKABLE =
      Map.of(
          "parquet.page.row.count.limit",
          "2000",
          "parquet.dictionary.page.size",
          "65536",
          "parquet.block.size",
          "2097152",
          "parquet.writer.version",
          "v1",
          "delta.autoOptimize.autoCompact",
          "false");

  private LayoutProperties() {}

  /** Returns a new layout's properties. {@code fullName} is the layout's canonical name. */
  public static Map<String, String> of(DeltaSnapshot primary, SortKeys keys, String fullName) {
    Map<String, String> properties = new HashMap<>(SEEKABLE);
    properties.put(SortKeys.PROPERTY, keys.text());
    properties.put(BUILT_FROM, primary.tableId().id());
    properties.put(BUILT_AS, fullName);
    properties.put(FOLLOWS, primary.sql());
    if (primary.definition().fieldCount() > INDEXED_LEAVES) {
      properties.put("delta.dataSkippingNumIndexedCols", "-1");
    }
    properties.putAll(features(primary));
    properties.put(VECTORS, "true");
    return properties;
  }

  /** Whether Turnout created the table under this name, and at most gave it features since. */
  public static boolean isUnfilled(DeltaSnapshot table, String fullName) {
    return fullName.equals(table.definition().properties().get(BUILT_AS))
        && table.version() <= 1
        && table
            .log()
            .commitsSince(0)
            .filter(commits -> commits.stream().noneMatch(Commit::changesRows))
            .isPresent()
        && table.fileCount() == 0;
  }

  /** Whether a table claims to be built from this primary, which is no proof: see {@link Owned}. */
  public static boolean namesPrimary(DeltaSnapshot table, DeltaSnapshot primary) {
    return primary.tableId().id().equals(table.definition().properties().get(BUILT_FROM));
  }

  /** Whether Turnout built the table, and so may give it the features of its primary. */
  public static boolean isBuilt(DeltaSnapshot table) {
    return SortKeys.of(table.definition()).isPresent();
  }

  /** The name of the primary that a layout which Turnout built claims to follow. */
  public static Optional<String> followedName(DeltaSnapshot table) {
    return Optional.ofNullable(table.definition().properties().get(FOLLOWS))
        .filter(name -> isBuilt(table));
  }

  /**
   * Returns the properties that a layout still needs in order to name its primary and to follow any
   * change of its schema.
   */
  static Map<String, String> lacking(DeltaSnapshot primary, DeltaSnapshot follower) {
    Map<String, String> lacking = new HashMap<>(features(primary));
    lacking.keySet().removeAll(features(follower).keySet());
    // Vectors shut out older readers, which a primary that has them does anyway.
    if (primary.supportsFeature("deletionVectors")
        && !follower.definition().properties().containsKey(VECTORS)) {
      lacking.put(VECTORS, "true");
    }
    // A path does not replace a name, since policies go by the name.
    if (!primary.sql().startsWith("delta.")
        && !followedName(follower).equals(Optional.of(primary.sql()))) {
      lacking.put(FOLLOWS, primary.sql());
    }
    return isBuilt(follower) ? lacking : Map.of();
  }

  private static Map<String, String> features(DeltaSnapshot table) {
    Map<String, String> features = new HashMap<>();
    if (table.definition().mapsColumns()) {
      features.put("delta.columnMapping.mode", "name");
    }
    if (table.definition().widensTypes()) {
      features.put("delta.enableTypeWidening", "true");
    }
    Stream.of("timestampNtz", "variantType")
        .filter(table::supportsFeature)
        .forEach(feature -> features.put("delta.feature." + feature, "supported"));
    return features;
  }
}
