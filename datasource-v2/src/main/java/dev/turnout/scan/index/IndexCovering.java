package dev.turnout.scan.index;

import dev.turnout.cost.CostModel;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.index.covering.IndexParts;
import dev.turnout.index.search.IndexView;
import dev.turnout.scan.Access;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.FileScan;
import dev.turnout.scan.OpenFiles;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Target;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Reads an index that holds every needed column as a sorted layout of the files that it covers, and
 * the table's other files beside it. The reader drops the entries of rows that the snapshot lacks.
 */
public record IndexCovering(Target target, IndexView view) implements AccessPath {
  @Override
  public String name() {
    return "index " + view.index().name();
  }

  @Override
  public List<Selection> select(ScanRequest request, Set<Column> columns) {
    Selection own = target.select(request, columns).get(0);
    IndexView usable = holding(request);
    if (!own.files().isComplete()
        || !usable.coverage(own.files()).covered().intersects(own.chosen())) {
      return List.of(own.readBy(new Uncovered()));
    }
    IndexParts parts = new IndexParts(usable, own.files(), request.zone());
    return List.of(
        new Selection(
            parts.files(),
            parts.mayMatch(own.chosen(), own.rows().domains()),
            own.rows(),
            new PartScan(usable, parts, own)),
        own.keep(parts.coverage().uncovered(own.chosen())));
  }

  private IndexView holding(ScanRequest request) {
    return view.holding(
        new StructType(
            Arrays.stream(request.output().fieldNames())
                .map(view.index().held()::apply)
                .toArray(StructField[]::new)),
        target.table());
  }

  /** Reads the table's own files, with the objection that the index covers none that may match. */
  private record Uncovered() implements Access {
    @Override
    public Estimate estimate(Selection selection, ScanRequest request) {
      return FileScan.INSTANCE
          .estimate(selection, request)
          .objecting("it covers none of the files that may match");
    }

    @Override
    public List<OpenFiles> open(Selection selection, ScanRequest request, boolean isSliced) {
      return FileScan.INSTANCE.open(selection, request, isSliced);
    }
  }

  @Override
  public Optional<String> objection(ScanRequest request) {
    return Optional.of("nothing constrains its leading key")
        .filter(why -> !IndexKeys.constrained(view, request) && request.layouts().index() == null)
        .filter(why -> IndexKeys.groupEnds(view, request).isEmpty());
  }

  @Override
  public boolean followsGoal(ScanRequest request) {
    return IndexKeys.groupEnds(view, request).isPresent()
        || !OrderedRead.searches(view, request).isEmpty();
  }

  @Override
  public boolean produces(StructType columns) {
    return columns.forall(column -> view.index().held().getFieldIndex(column.name()).isDefined());
  }

  @Override
  public List<IndexView> indexes() {
    return List.of(view);
  }

  @Override
  public boolean usesIndex() {
    return true;
  }

  @Override
  public boolean seeks(Column column) {
    return view.index().seeks(column);
  }

  @Override
  public boolean clusters(Column column, CostModel costs) {
    return seeks(column) && costs.slicesRuns(view.runCount());
  }

  @Override
  public Stream<DerivedKey> derivedKeys(boolean isInProxy) {
    return view.index().derivedKeys();
  }

  @Override
  public Optional<Estimate> estimateKeys(ScanRequest request, Column column, long keys) {
    if (!seeks(column)) {
      return Optional.empty();
    }
    return request.via(this).selections().stream()
        .map(own -> own.access().estimateKeys(own, request, keys))
        .reduce(Estimate::plus);
  }
}
