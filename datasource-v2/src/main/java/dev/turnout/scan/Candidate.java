package dev.turnout.scan;

import com.google.common.base.Suppliers;
import dev.turnout.delta.DeclaredKeys;
import dev.turnout.delta.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.predicate.Conjunct;
import dev.turnout.routing.KeyScore;
import dev.turnout.routing.Router;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What one access path would read for a scan. Nothing is worked out until it is asked for. */
public final class Candidate implements Router.Candidate {
  private final AccessPath path;
  private final ScanRequest request;
  private final Set<Column> columns;
  private final Supplier<List<Selection>> matching = Suppliers.memoize(this::match);
  private final Supplier<List<Selection>> parts = Suppliers.memoize(this::select);
  private final Supplier<KeyScore> score = Suppliers.memoize(this::scoreKeys);
  private final Supplier<Long> cost = Suppliers.memoize(this::estimate);

  Candidate(AccessPath path, ScanRequest request, Set<Column> columns) {
    this.path = path;
    this.request = request;
    this.columns = columns;
  }

  public AccessPath path() {
    return path;
  }

  public Target target() {
    return path.target();
  }

  /**
   * False if its file list would not fit the driver's memory, so that Delta must list the files.
   */
  boolean isListed() {
    return FileLists.of(target().table(), columns, request.zone()).isPresent();
  }

  /** Why its path is no use for this request, if it is none. */
  public Optional<String> objection() {
    return path.objection(request, matching);
  }

  /** The files that may hold a row that passes the filter: the target's own, then its tail's. */
  public List<Selection> matching() {
    return matching.get();
  }

  /** Those of them that the scan's goal needs. */
  public List<Selection> parts() {
    return parts.get();
  }

  public int fileCount() {
    return Selection.fileCount(parts());
  }

  public int matchingFileCount() {
    return Selection.fileCount(matching());
  }

  public long bytes() {
    return Selection.bytes(parts());
  }

  /** The live rows in the files to read, if known for all. */
  public OptionalLong rows() {
    List<OptionalLong> each = parts().stream().map(Selection::maxRows).toList();
    return each.contains(OptionalLong.empty())
        ? OptionalLong.empty()
        : OptionalLong.of(each.stream().mapToLong(OptionalLong::getAsLong).sum());
  }

  public boolean fitsDriver() {
    return ReadCost.fitsDriver(request, parts());
  }

  /** Whether the goal rules out any file or row that the filter does not. */
  public boolean isNarrowedByGoal() {
    return !parts().equals(matching());
  }

  /** Whether every row in the files to read passes a conjunct. */
  public boolean covers(Conjunct conjunct) {
    return parts().stream().allMatch(part -> part.covered(List.of(conjunct)).equals(part.chosen()));
  }

  /**
   * Whether it gives the rows that another on its path does, for an equal request. The files that
   * {@link Totals} leaves to be read depend on which had been proved when the scan was planned.
   */
  boolean hasSameRowsAs(Candidate other) {
    return this == other || unsettledFiles().equals(other.unsettledFiles());
  }

  private Set<String> unsettledFiles() {
    return request.goal() instanceof Totals
        ? parts().stream()
            .flatMap(part -> part.chosen().stream().mapToObj(part.files()::loggedPath))
            .collect(Collectors.toSet())
        : Set.of();
  }

  public boolean isPartitionedBy(Column column) {
    return parts().stream().anyMatch(part -> part.files().table().isPartitionColumn(column.root()));
  }

  /** See {@link TableFiles#overlap}. The column must have been probed. */
  public double overlap(Column column) {
    Selection own = parts().get(0);
    return own.files().overlap(column, own.chosen());
  }

  @Override
  public boolean isDefault() {
    return path.equals(request.layouts().byDefault());
  }

  @Override
  public KeyScore score() {
    return score.get();
  }

  @Override
  public long cost() {
    return cost.get();
  }

  private List<Selection> match() {
    List<Selection> found = path.select(request, columns);
    return prove(found, part -> request.goal().worthProving(part, request.filter()))
        ? path.select(request, columns)
        : found;
  }

  public boolean hasUnprovenFiles() {
    return parts().stream().anyMatch(Selection::hasUnprovenFiles);
  }

  /** The same path, after reading the footers of those of its files that the log cannot prove. */
  public Candidate proved() {
    return prove(parts(), Selection::chosen) ? new Candidate(path, request, columns) : this;
  }

  private static boolean prove(List<Selection> parts, Function<Selection, BitSet> wanted) {
    boolean improved = false;
    for (Selection part : parts) {
      improved |= part.hasUnprovenFiles() && FileLists.prove(part.files(), wanted.apply(part));
    }
    return improved;
  }

  private List<Selection> select() {
    return matching().stream().map(part -> request.goal().narrow(part, request.filter())).toList();
  }

  private KeyScore scoreKeys() {
    return KeyScore.of(
        request.filter().conjuncts(),
        Stream.concat(
                DeclaredKeys.of(target().table()).stream(),
                DerivedKey.of(target().table()).stream().map(DerivedKey::column))
            .toList());
  }

  private long estimate() {
    return parts().stream().mapToLong(ReadCost::of).sum();
  }
}
