package dev.turnout.files;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Striped;
import dev.turnout.config.Settings;
import dev.turnout.delta.Authorship;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.History;
import dev.turnout.delta.SortKeys;
import dev.turnout.domain.Column;
import dev.turnout.domain.KeyType;
import dev.turnout.memory.Caches;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/** The driver's file lists: loaded from the log once, then advanced by each new commit. */
public final class FileLists {

  /** The estimated memory for a file and for each of its columns, used before a list is loaded. */
  private static final int FILE_BYTES = 104;

  private static final int COLUMN_BYTES = 80;

  /** A list this small holds all the leading columns, so that no later query must load it again. */
  private static final long EAGER_BYTES = 32L << 20;

  /** Delta's default: it collects statistics on the first 32 leaves. */
  private static final int EAGER_COLUMNS = 32;

  /** The most footers that one proof reads. A later query goes on with the rest. */
  private static final int MAX_PROOFS = 50_000;

  private static final Caches.Region<List<Object>, FileList> SORTED =
      new Caches.Region<>(FileList::memoryBytes);

  /** Queries that arrive together on one version of a cold table wait for one load. */
  private static final Striped<Lock> LOCKS = Striped.lazyWeakLock(1024);

  /** Proofs have their own locks, so that a query which needs none does not wait for them. */
  private static final Striped<Lock> PROOF_LOCKS = Striped.lazyWeakLock(1024);

  private FileLists() {}

  /**
   * Returns a table's files with the statistics of {@code columns}, or empty if the list would
   * exceed the memory limit.
   */
  public static Optional<TableFiles> of(DeltaSnapshot table, Set<Column> columns, ZoneId zone) {
    Set<StatsColumn> wanted = statsColumns(columns.stream(), table);
    return RecentLists.find(table.tableVersion())
        .filter(files -> isUsable(files, table) && files.columns.containsAll(wanted))
        .or(() -> holding(LOCKS.get(table.tableVersion()), () -> load(table, wanted)))
        .map(files -> new TableFiles(table, files, zone, true));
  }

  /**
   * Reads the footers of the unproven files among {@code wanted}, and keeps the verdicts in the
   * table's cached list. Returns whether {@link #of} may now give a better list than {@code files}.
   */
  public static boolean prove(TableFiles files, BitSet wanted) {
    if (!wanted.intersects(files.unproven())) {
      return false;
    }
    DeltaSnapshot table = files.table();
    return holding(
        PROOF_LOCKS.get(table.tableId()),
        () -> {
          FileList known = RecentLists.find(table.tableVersion()).orElse(null);
          if (known == null || !known.numbering.equals(files.numbering())) {
            return false;
          }
          BitSet checked = new BitSet();
          wanted.stream().filter(known.unproven::get).limit(MAX_PROOFS).forEach(checked::set);
          if (!checked.isEmpty()) {
            BitSet proved =
                FooterProof.of(table, known.asClaimed(), checked.stream().boxed().toList());
            RecentLists.replace(
                table.tableVersion(), known, known.afterProof(checked, proved), limit(table));
          }
          return true;
        });
  }

  private static <T> T holding(Lock lock, Supplier<T> work) {
    lock.lock();
    try {
      return work.get();
    } finally {
      lock.unlock();
    }
  }

  /** All of a table's files, for work that must see each even past the memory limit. */
  public static TableFiles whole(DeltaSnapshot table) {
    return of(table, Set.of(), table.zone())
        .orElseGet(() -> ofSome(table, table.log().liveFiles(), Set.of(), table.zone()));
  }

  /** Whether a table's list, with one key column, is within the memory limit. */
  public static boolean fits(DeltaSnapshot table) {
    return table.fileCount() * (FILE_BYTES + COLUMN_BYTES) <= limit(table);
  }

  private static long limit(DeltaSnapshot table) {
    return Math.min(Settings.FILE_LIST_MAX_BYTES.in(table.conf()), Caches.BUDGET_BYTES);
  }

  /** Returns an uncached list of just some of a table's files, numbered in the order given. */
  public static TableFiles ofSome(
      DeltaSnapshot table, List<DataFile> some, Set<Column> columns, ZoneId zone) {
    return of(table, some, columns, zone, true);
  }

  /** A file that Turnout wrote outside any log. Not all of its {@code rows} need be live. */
  public record Sorted(Path path, long bytes, long rows, Bounds bounds) {}

  /**
   * Returns a list of files that hold a table's columns, sorted by {@code order}. The files have
   * bounds for the first of those columns only.
   *
   * @param name equal for two calls that are given the same files
   */
  public static TableFiles ofSorted(
      DeltaSnapshot table,
      Object name,
      Supplier<Stream<Sorted>> sorted,
      List<Column> order,
      ZoneId zone) {
    List<String> stored =
        order.stream().map(column -> table.columns().physicalPath(column).get(0)).toList();
    Set<StatsColumn> leading = statsColumns(order.stream().limit(1), table);
    FileList files =
        SORTED.get(
            List.of(name, stored, leading),
            () -> {
              FileListBuilder builder = new FileListBuilder(leading);
              sorted.get().forEach(file -> builder.add(file, stored));
              return builder.build();
            });
    return new TableFiles(table, files, zone, true);
  }

  /** Has Delta list the files that may match, for a table whose list is past the memory limit. */
  public static TableFiles listedByDelta(
      DeltaSnapshot table, List<Expression> filters, ZoneId zone) {
    return of(table, table.log().filesMatching(filters), Set.of(), zone, false);
  }

  private static TableFiles of(
      DeltaSnapshot table,
      List<DataFile> some,
      Set<Column> columns,
      ZoneId zone,
      boolean complete) {
    FileList files =
        FileList.of(
            some.iterator(), statsColumns(columns.stream(), table), History.of(table).authorship());
    return new TableFiles(table, files, zone, complete);
  }

  private static boolean isUsable(FileList files, DeltaSnapshot table) {
    return table.couldHave(files.listed.cardinality(), files.totalBytes)
        && files.memoryBytes() <= limit(table);
  }

  private static Optional<FileList> load(DeltaSnapshot table, Set<StatsColumn> wanted) {
    long limit = limit(table);
    Optional<FileList> known =
        RecentLists.find(table.tableVersion())
            .or(() -> replayed(table))
            .filter(files -> isUsable(files, table));
    if (known.isPresent() && known.get().columns.containsAll(wanted)) {
      return known;
    }
    long files = table.fileCount();
    if (estimate(files, wanted) > limit) {
      return Optional.empty();
    }
    Set<StatsColumn> columns = new HashSet<>(wanted);
    addIfWithin(columns, known.map(list -> list.columns).orElse(Set.of()), files, limit);
    Stream<Column> leading = leaves(List.of(), table.schema()).limit(EAGER_COLUMNS);
    addIfWithin(columns, statsColumns(leading, table), files, Math.min(limit, EAGER_BYTES));
    Authorship authorship = History.of(table).authorship();
    FileList loaded =
        table
            .log()
            .summarizeOnDriver(all -> FileList.of(all, columns, authorship))
            .orElseGet(
                () ->
                    FileList.concat(
                        table.log().summarizeFiles(some -> FileList.of(some, columns, authorship)),
                        columns));
    return Optional.of(keep(table, loaded));
  }

  private static Optional<FileList> replayed(DeltaSnapshot table) {
    return RecentLists.latestBefore(table.tableVersion())
        .flatMap(
            earlier ->
                table
                    .log()
                    .recentCommitsSince(earlier.version())
                    .flatMap(
                        commits ->
                            Replay.of(earlier.files(), commits, History.of(table).authorship())))
        .map(files -> keep(table, files));
  }

  private static FileList keep(DeltaSnapshot table, FileList files) {
    FileList kept = files.memoryBytes() > limit(table) ? files.withoutClaims() : files;
    RecentLists.keep(table.tableVersion(), kept, limit(table));
    return kept;
  }

  private static void addIfWithin(
      Set<StatsColumn> columns, Set<StatsColumn> more, long files, long limit) {
    if (estimate(files, Sets.union(columns, more)) <= limit) {
      columns.addAll(more);
    }
  }

  private static long estimate(long files, Set<StatsColumn> columns) {
    return files * (FILE_BYTES + (long) COLUMN_BYTES * columns.size());
  }

  private static Set<StatsColumn> statsColumns(Stream<Column> columns, DeltaSnapshot table) {
    return columns
        .filter(column -> !table.isPartitionColumn(column.root()))
        .filter(column -> !column.isDerived() || SortKeys.of(table.definition()).isPresent())
        .map(column -> StatsColumn.of(column, table))
        .collect(Collectors.toSet());
  }

  private static Stream<Column> leaves(List<String> path, DataType type) {
    Stream<Column> self =
        path.isEmpty() ? Stream.empty() : Stream.of(new Column(path, KeyType.of(type)));
    if (!(type instanceof StructType struct)) {
      return self;
    }
    return Stream.concat(
        self,
        Arrays.stream(struct.fields())
            .flatMap(
                field ->
                    leaves(
                        ImmutableList.<String>builder().addAll(path).add(field.name()).build(),
                        field.dataType())));
  }
}
