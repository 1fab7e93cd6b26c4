package dev.turnout.scan;

import com.google.common.base.Suppliers;
import dev.turnout.delta.DeclaredKeys;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.index.IndexCache;
import dev.turnout.index.TableFiles;
import dev.turnout.predicate.Conjunct;
import dev.turnout.routing.KeyScore;
import dev.turnout.routing.Router;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What one target would read for a scan. Nothing is worked out until it is asked for. */
public final class Candidate implements Router.Candidate {
  private final Target target;
  private final ScanSpec spec;
  private final Supplier<Optional<TableFiles>> index = Suppliers.memoize(this::loadIndex);
  private final Supplier<List<Selection>> matching = Suppliers.memoize(this::match);
  private final Supplier<List<Selection>> parts = Suppliers.memoize(this::select);
  private final Supplier<KeyScore> score = Suppliers.memoize(this::scoreKeys);
  private final Supplier<Long> cost = Suppliers.memoize(this::estimate);

  public Candidate(Target target, ScanSpec spec) {
    this.target = target;
    this.spec = spec;
  }

  public Target target() {
    return target;
  }

  /** False if the index would not fit the driver's memory, so that Delta must list the files. */
  public boolean isIndexed() {
    return index.get().isPresent();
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
    List<OptionalLong> each =
        parts().stream().map(part -> part.files().rows(part.chosen())).toList();
    return each.contains(OptionalLong.empty())
        ? OptionalLong.empty()
        : OptionalLong.of(each.stream().mapToLong(OptionalLong::getAsLong).sum());
  }

  /** Whether the goal rules out any file or row that the filter does not. */
  public boolean isNarrowedByGoal() {
    return !parts().equals(matching());
  }

  /** Whether every row in the files to read passes a conjunct. */
  public boolean covers(Conjunct conjunct) {
    return parts().stream().allMatch(part -> part.covered(List.of(conjunct)).equals(part.chosen()));
  }

  public boolean isPartitionedBy(Column column) {
    return parts().stream().anyMatch(part -> part.files().table().isPartitionColumn(column.root()));
  }

  /** See {@link TableFiles#overlap}. The spec must ask for the column's statistics. */
  public double overlap(Column column) {
    Selection own = parts().get(0);
    return own.files().overlap(column, own.chosen());
  }

  @Override
  public boolean isDefault() {
    return target.equals(spec.source().defaultTarget());
  }

  @Override
  public KeyScore score() {
    return score.get();
  }

  @Override
  public long cost() {
    return cost.get();
  }

  private Optional<TableFiles> loadIndex() {
    return IndexCache.filesOf(target.table(), spec.statsColumns(), spec.zone());
  }

  private List<Selection> match() {
    DeltaSnapshot table = target.table();
    TableFiles own =
        index
            .get()
            .orElseGet(
                () ->
                    IndexCache.ofSome(
                        table,
                        table.filesMatching(spec.filter().expressions()),
                        Set.of(),
                        spec.zone()));
    Target.Tail tail = target.tail();
    return tail == null
        ? List.of(matchingIn(own))
        : List.of(
            matchingIn(own),
            matchingIn(
                IndexCache.ofSome(tail.primary(), tail.files(), spec.statsColumns(), spec.zone())));
  }

  private Selection matchingIn(TableFiles files) {
    Selection matching = Selection.everything(files).where(spec.filter());
    // A plain table gets Delta's own generated filters instead, as it would without Turnout.
    return spec.source().isProxy() ? GeneratedPartitions.prune(matching) : matching;
  }

  private List<Selection> select() {
    return matching().stream().map(part -> spec.goal().narrow(part, spec.filter())).toList();
  }

  private KeyScore scoreKeys() {
    return KeyScore.of(
        spec.filter().conjuncts(),
        Stream.concat(
                DeclaredKeys.of(target.table()).stream(),
                DerivedKey.of(target.table().definition()).stream().map(DerivedKey::column))
            .toList());
  }

  private long estimate() {
    return parts().stream().mapToLong(ReadCost::of).sum();
  }
}
