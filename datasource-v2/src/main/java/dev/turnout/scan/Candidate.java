package dev.turnout.scan;

import com.google.common.base.Suppliers;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.delta.keys.DerivedKey;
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
  private final Supplier<List<Selection>> selections = Suppliers.memoize(this::select);
  private final Supplier<KeyScore> score = Suppliers.memoize(this::scoreKeys);
  private final Supplier<Estimate> estimate = Suppliers.memoize(this::sumEstimates);

  Candidate(AccessPath path, ScanRequest request, Set<Column> columns) {
    this.path = path;
    this.request = request;
    this.columns = columns;
  }

  public AccessPath path() {
    return path;
  }

  public CostModel costs() {
    return request.costs();
  }

  public Target target() {
    return path.target();
  }

  /** True if the file list fits the driver's memory. Otherwise Delta must list the files. */
  @Override
  public boolean isListed() {
    return FileLists.of(target().table(), columns, request.zone()).isPresent();
  }

  /** Returns why the path cannot serve this request, or empty if it can. */
  public Optional<String> objection() {
    return path.objection(request)
        .or(
            () ->
                path.usesIndex() ? Optional.ofNullable(estimate().objection()) : Optional.empty());
  }

  /** The files that may hold a row that passes the filter: the target's own, then its tail's. */
  public List<Selection> matching() {
    return matching.get();
  }

  /** Returns the matching files that the scan's goal needs. */
  public List<Selection> selections() {
    return selections.get();
  }

  public int fileCount() {
    return Selection.fileCount(selections());
  }

  public int matchingFileCount() {
    return Selection.fileCount(matching());
  }

  /** Returns what reading {@link #selections} would take. */
  public Estimate estimate() {
    return estimate.get();
  }

  /** Returns the bytes in the files that the scan is likely to open. */
  public long bytes() {
    return estimate().likely().bytes();
  }

  /** Returns an upper bound on the live rows that are read, or empty if none is known. */
  public OptionalLong rows() {
    double most = estimate().most().rows();
    return Double.isFinite(most) ? OptionalLong.of((long) most) : OptionalLong.empty();
  }

  public boolean fitsDriver() {
    return estimate().fitsDriver(request);
  }

  /** Whether it fits the driver even if an index finds as many rows as it can. */
  public boolean surelyFitsDriver() {
    return fitsDriver()
        && (!path.usesIndex()
            || costs().isReliable(estimate().likely().rows(), estimate().most().rows()));
  }

  /** See {@link Access#isIntact}. */
  public boolean isIntact() {
    return selections().stream().allMatch(own -> own.access().isIntact(own));
  }

  /** Whether the goal rules out any file or row that the filter does not. */
  public boolean isNarrowedByGoal() {
    return !selections().equals(matching());
  }

  /** Whether every row in the files to read passes a conjunct. */
  public boolean allPass(Conjunct conjunct) {
    return selections().stream()
        .allMatch(
            own ->
                own.chosen().isEmpty()
                    || (own.access().keepsFiles()
                        && own.allPassing(List.of(conjunct)).equals(own.chosen())));
  }

  /**
   * Whether this candidate gives the same rows as another with the same path and an equal request.
   * They can differ, since the files that a goal leaves to be read depend on which had been proved
   * when each scan was planned.
   */
  boolean hasSameRowsAs(Candidate other) {
    return this == other || unsettledFiles().equals(other.unsettledFiles());
  }

  private Set<String> unsettledFiles() {
    return request.goal().reliesOnDroppedFiles()
        ? selections().stream()
            .flatMap(own -> own.chosen().stream().mapToObj(own.files()::loggedPath))
            .collect(Collectors.toSet())
        : Set.of();
  }

  public boolean isPartitionedBy(Column column) {
    return selections().stream()
        .anyMatch(own -> own.files().table().isPartitionColumn(column.root()));
  }

  /**
   * See {@link TableFiles#overlap}. The candidate must have been made with the column's statistics,
   * as by {@link ScanRequest#via}.
   */
  public double overlap(Column column) {
    Selection own = selections().get(0);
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
    return estimate().cost();
  }

  @Override
  public boolean usesIndex() {
    return path.usesIndex();
  }

  /** Ranks a covering index over a fetch, and a fetch over a table, but only without cost gates. */
  @Override
  public int precedence() {
    return request.indexCosts().gated() || !path.usesIndex() ? 0 : path.isLayout() ? 2 : 1;
  }

  private List<Selection> match() {
    List<Selection> found = path.select(request, columns);
    return prove(found, own -> request.goal().worthProving(own, request.filter()))
        ? path.select(request, columns)
        : found;
  }

  public boolean hasUnprovenFiles() {
    return selections().stream().anyMatch(Selection::hasUnprovenFiles);
  }

  /** Returns the candidate after reading the footers of the chosen files that are unproven. */
  public Candidate proved() {
    return prove(selections(), Selection::chosen) ? new Candidate(path, request, columns) : this;
  }

  private static boolean prove(List<Selection> selections, Function<Selection, BitSet> wanted) {
    boolean improved = false;
    for (Selection own : selections) {
      improved |= own.hasUnprovenFiles() && FileLists.prove(own.files(), wanted.apply(own));
    }
    return improved;
  }

  private List<Selection> select() {
    return matching().stream().map(own -> request.goal().narrow(own, request.filter())).toList();
  }

  private KeyScore scoreKeys() {
    return KeyScore.of(
        request.filter().conjuncts(),
        Stream.concat(
                DeclaredKeys.of(target().table()).stream(),
                DerivedKey.of(target().table()).stream().map(DerivedKey::column))
            .toList());
  }

  private Estimate sumEstimates() {
    return selections().stream()
        .map(own -> own.access().estimate(own, request))
        .reduce(Estimate.NOTHING, Estimate::plus);
  }
}
