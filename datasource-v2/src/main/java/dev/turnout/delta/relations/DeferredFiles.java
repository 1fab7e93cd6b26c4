package dev.turnout.delta.relations;

import com.google.common.base.Suppliers;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.files.TahoeFileIndexWithSnapshotDescriptor;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * Stands in for Delta's file index while Turnout decides whether to take the scan over.
 *
 * <p>Delta's own scan preparation ignores it, and Spark's rules see an ordinary file relation. It
 * lists files as Delta would, so a plan in which it is left behind is still right.
 */
public final class DeferredFiles extends TahoeFileIndexWithSnapshotDescriptor {
  /** What the rules know of a table. Each answer is about the files that may pass the filters. */
  public interface Owner {
    long bytes(List<Expression> filters);

    Stream<Path> paths(List<Expression> filters);
  }

  private final Owner owner;
  private final DeltaSnapshot table;
  private final List<Expression> filters;
  private final Supplier<Long> bytes;

  /** Delta's own listing, if it made one before the relation was deferred. */
  final @Nullable FileIndex listed;

  DeferredFiles(
      Owner owner, DeltaSnapshot table, List<Expression> filters, @Nullable FileIndex listed) {
    super(
        table.relation.sparkSession(), table.snapshot.deltaLog(), table.location(), table.snapshot);
    this.owner = owner;
    this.table = table;
    this.filters = filters;
    this.listed = listed;
    this.bytes = Suppliers.memoize(() -> owner.bytes(filters));
  }

  public Owner owner() {
    return owner;
  }

  @Override
  public Seq<AddFile> matchingFiles(Seq<Expression> partitionFilters, Seq<Expression> dataFilters) {
    List<Expression> all = Scalas.list(partitionFilters);
    all.addAll(Scalas.list(dataFilters));
    return Scalas.seq(table.log().addsMatching(all));
  }

  /**
   * Lists files through the owner. A lineage listener calls this for each event, and Delta's
   * listing would take a job each time.
   */
  @Override
  public String[] inputFiles() {
    return owner.paths(filters).map(Path::toString).toArray(String[]::new);
  }

  @Override
  public void refresh() {}

  @Override
  public long sizeInBytes() {
    return bytes.get();
  }

  /**
   * Compares filters by column name, so that Spark can merge subqueries over equal relations
   * although each has its own column ids.
   */
  @Override
  public boolean equals(Object other) {
    return other instanceof DeferredFiles that
        && owner.equals(that.owner)
        && filtersByName().equals(that.filtersByName());
  }

  private Set<Expression> filtersByName() {
    return filters.stream()
        .map(
            filter ->
                Exprs.replace(
                    filter,
                    node ->
                        node instanceof Attribute column
                            ? UnresolvedAttribute.quoted(column.name())
                            : node))
        .collect(Collectors.toSet());
  }

  @Override
  public int hashCode() {
    return table.hashCode();
  }
}
