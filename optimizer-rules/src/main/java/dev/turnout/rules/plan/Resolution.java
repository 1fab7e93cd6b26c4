package dev.turnout.rules.plan;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.relations.DeferredFiles;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.files.FileLists;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanRequest;
import dev.turnout.support.Cancellation;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What a table's name in a statement resolves to: its layouts, each at one version.
 *
 * @param proxy the proxy's relation, or null if the name is not a proxy's
 */
public record Resolution(LayoutSet layouts, @Nullable DataSourceV2Relation proxy)
    implements Table, DeferredFiles.Owner {
  /** Returns the resolution of a deferred relation, or empty for any other node. */
  public static Optional<Resolution> of(LogicalPlan node) {
    return DeltaRelations.deferred(node).map(files -> (Resolution) files.owner());
  }

  /**
   * Returns the relation with its listing deferred. Its size allows for {@code filters}, which are
   * the conjuncts right above it.
   */
  public LogicalRelation deferring(LogicalRelation relation, List<Expression> filters) {
    return DeltaRelations.defer(relation, this, layouts.table(), filters);
  }

  @Override
  public Stream<Path> paths(List<Expression> filters) {
    return ScanRequest.of(layouts, layouts.schema(), filters)
        .via(layouts.byDefault())
        .matching()
        .stream()
        .flatMap(selection -> selection.chosen().stream().mapToObj(selection.files()::path));
  }

  @Override
  public long bytes(List<Expression> filters) {
    DeltaSnapshot table = layouts.table();
    try {
      ScanRequest request = ScanRequest.of(layouts, table.schema(), filters);
      return request.canPrune() && (layouts.isProxy() || FileLists.fits(table))
          ? Route.of(request).candidate().estimate().most().bytes()
          : table.bytes();
    } catch (Exception followerIsGone) {
      Cancellation.passOn(followerIsGone);
      return table.bytes();
    }
  }

  @Override
  public String name() {
    return layouts.name();
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return layouts.schema();
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Resolution that && layouts.equals(that.layouts);
  }

  @Override
  public int hashCode() {
    return layouts.name().hashCode();
  }
}
