package dev.turnout.delta.keys;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.History;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.delta.GeneratedColumn;
import org.apache.spark.sql.delta.skipping.clustering.ClusteringColumn;
import scala.Option;

/** The columns by which a table says it is laid out. Only its statistics can show that it is. */
public final class DeclaredKeys {

  private DeclaredKeys() {}

  /**
   * Returns the partition, sort, clustering and ZORDER columns, and the columns from which any of
   * them is generated.
   */
  public static List<Column> of(DeltaSnapshot table) {
    History declared = History.of(table);
    List<List<String>> paths = new ArrayList<>();
    Arrays.stream(table.partitionSchema().fieldNames()).forEach(name -> paths.add(List.of(name)));
    SortKeys.of(table.definition()).ifPresent(keys -> paths.addAll(keys.columns()));
    for (ClusteringColumn column : declared.clustering()) {
      table.columns().logicalPath(Scalas.list(column.physicalName())).ifPresent(paths::add);
    }
    for (String name :
        paths.size() > table.partitionSchema().size() ? List.<String>of() : declared.zOrder()) {
      paths.add(Scalas.list(UnresolvedAttribute.parseAttributeName(name)));
    }
    Set<Column> keys = new LinkedHashSet<>();
    for (List<String> path : paths) {
      Column.find(path, table.schema())
          .ifPresent(
              key -> {
                keys.add(key);
                keys.addAll(sourcesOf(key, table));
              });
    }
    return List.copyOf(keys);
  }

  private static List<Column> sourcesOf(Column key, DeltaSnapshot table) {
    Option<String> generation =
        GeneratedColumn.getGenerationExpressionStr(table.columns().fields(key).get(0).metadata());
    if (generation.isEmpty()) {
      return List.of();
    }
    return new SortKeys(generation.get())
        .columns().stream().flatMap(path -> Column.find(path, table.schema()).stream()).toList();
  }
}
