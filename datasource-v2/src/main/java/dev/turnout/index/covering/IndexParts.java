package dev.turnout.index.covering;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDamage;
import dev.turnout.index.IndexKey;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import dev.turnout.index.build.Entries;
import dev.turnout.index.search.IndexView;
import dev.turnout.jobs.Jobs;
import dev.turnout.read.parquet.RemoteStream;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.support.Parallel;
import dev.turnout.support.Search;
import java.io.Serializable;
import java.net.URI;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The parts of an index's runs as a list of files, which a covering scan reads in the table's
 * place.
 */
public final class IndexParts {
  private final IndexView view;
  private final TableFiles table;
  private final Coverage coverage;
  private final TableFiles parts;

  /** The number of each run's first part, and after them the number of parts. */
  private final int[] firstParts;

  public IndexParts(IndexView view, TableFiles table, ZoneId zone) {
    this.view = view;
    this.table = table;
    this.coverage = view.coverage(table);
    List<RunKeys> runs = view.keys();
    firstParts = new int[runs.size() + 1];
    for (int run = 0; run < runs.size(); run++) {
      firstParts[run + 1] = firstParts[run] + runs.get(run).run.parts().size();
    }
    parts =
        FileLists.ofSorted(
            table.table().unpartitioned(),
            view.runs(),
            () -> runs.stream().flatMap(this::filesOf),
            view.index().keys().stream()
                .takeWhile(key -> !key.isHidden())
                .map(IndexKey::column)
                .toList(),
            zone);
  }

  private Stream<FileLists.Sorted> filesOf(RunKeys run) {
    Path folder = view.folderOf(run.run);
    return Streams.mapWithIndex(
        run.run.parts().stream(),
        (part, number) ->
            new FileLists.Sorted(
                new Path(folder, part.name()),
                part.bytes(),
                part.rows(),
                run.bounds((int) number)));
  }

  public TableFiles files() {
    return parts;
  }

  public Coverage coverage() {
    return coverage;
  }

  /** Returns the parts that may hold a row of {@code tableFiles} that lies in the domains. */
  public BitSet mayMatch(BitSet tableFiles, Map<Column, Domain> domains) {
    List<Domain> keys = view.index().implied(domains);
    BitSet found = new BitSet();
    for (int run : coverage.runsOf(tableFiles).stream().toArray()) {
      for (int part = firstParts[run]; part < firstParts[run + 1]; part++) {
        found.set(part, view.keys().get(run).mayHold(part - firstParts[run], keys));
      }
    }
    return found;
  }

  /**
   * Returns the parts, among some, whose filters let one of the keys pass. This reads the filters.
   */
  public BitSet passingFilters(BitSet some, Map<Column, Domain> domains, CostModel costs) {
    Domain keys = view.index().implied(domains).get(0);
    // Of hundreds of keys, some pass nearly every filter.
    if (!view.readsFilters(keys, costs)
        || !RowFilter.namesKeys(keys)
        || keys.lastSegment() / 2 > costs.fewHits()) {
      return some;
    }
    List<Filtered> all =
        some.stream()
            .mapToObj(
                part ->
                    new Filtered(
                        part,
                        parts.path(part).toUri(),
                        runOf(part).parts().get(part - firstParts[numberOfRun(part)])))
            .toList();
    KeyType type = view.index().keyTypes().get(0);
    DeltaSnapshot snapshot = table.table();
    ReadPlan plan = ReadPlan.ofStored(snapshot, new StructType(), List.of());
    List<Integer> found =
        costs.searchesOnDriver(costs.searchCost(0, 0, all.size(), 0))
            ? Filtered.passing(all, keys, type, plan)
            : Jobs.collect(
                Jobs.distribute(snapshot.session(), all, costs.cores())
                    .mapPartitions(
                        own ->
                            Filtered.passing(Lists.newArrayList(own), keys, type, plan)
                                .iterator()));
    BitSet passing = new BitSet();
    found.forEach(passing::set);
    return passing;
  }

  /** A part whose filter is to be read, with its number in the list. */
  private record Filtered(int number, URI path, Run.Part part) implements Serializable {
    static List<Integer> passing(List<Filtered> all, Domain keys, KeyType type, ReadPlan plan) {
      Predicate<Filtered> passes =
          own -> !own.part.keysAmong(keys, type, new Path(own.path), plan.hadoopConf()).isEmpty();
      return (RemoteStream.isRemote(plan.storage().location())
              ? Parallel.filter(all, passes::test).stream()
              : all.stream().filter(passes))
          .map(Filtered::number)
          .toList();
    }
  }

  /** Returns the parts among {@code some} whose runs are not whole. It lists the runs' folders. */
  public BitSet damaged(BitSet some) {
    List<Run> runs = some.stream().mapToObj(this::runOf).distinct().toList();
    // The session's settings are at hand only on this thread.
    Configuration conf = table.table().hadoopConf();
    Set<Run> lost =
        Set.copyOf(
            Parallel.filter(runs, run -> !IndexDamage.seemsWhole(run, view.folderOf(run), conf)));
    return TableFiles.select(some, part -> lost.contains(runOf(part)));
  }

  /** The table's files that the runs of some parts cover. */
  public BitSet coveredBy(BitSet some) {
    BitSet files = new BitSet();
    some.stream()
        .mapToObj(this::runOf)
        .distinct()
        .forEach(run -> files.or(coverage.liveFilesOf(run)));
    return files;
  }

  public int runCount(BitSet some) {
    return (int) some.stream().map(this::numberOfRun).distinct().count();
  }

  private int numberOfRun(int part) {
    return Search.firstWhere(firstParts.length - 1, run -> firstParts[run + 1] > part);
  }

  private Run runOf(int part) {
    return coverage.runs().get(numberOfRun(part));
  }

  /** The plan that reads the parts, given the one that would read the table. */
  public ReadPlan plan(ReadPlan ofTable, Map<Column, Domain> domains) {
    Index index = view.index();
    List<RowFilter> computed =
        index.filtersFor(domains).stream().filter(filter -> filter.column().isDerived()).toList();
    StructType more =
        new StructType(
            computed.stream()
                .map(filter -> index.schema().apply(filter.column().root()))
                .toArray(StructField[]::new));
    return ofTable.fromIndex(
        table.table(),
        (table.hasDeletedRows() ? more.add(Index.POSITION) : more).add(Index.FILE),
        computed);
  }

  /**
   * Gives for each part what its reader must know of its run.
   *
   * @param tableFiles the files that the query has not pruned. The rows of others are dropped,
   *     since the query may fail on them.
   */
  public IntFunction<IndexEntries> entries(BitSet tableFiles) {
    return entries(tableFiles, view.index());
  }

  /** A lost part is made again with the columns of {@code index}. */
  private IntFunction<IndexEntries> entries(BitSet tableFiles, Index index) {
    Entries reader = Entries.of(index, table.table());
    UUID scan = UUID.randomUUID();
    Map<Run, RunRows> known = new HashMap<>();
    return part ->
        known.computeIfAbsent(
            runOf(part),
            run -> {
              int[] fileAt = coverage.filesOf(run);
              Arrays.setAll(
                  fileAt,
                  place ->
                      fileAt[place] >= 0 && tableFiles.get(fileAt[place]) ? fileAt[place] : -1);
              return new RunRows(scan, new PartRebuild(index, run), reader, table, fileAt);
            });
  }

  /**
   * Gives a summary's {@link #entries}, less the newer deleted rows of the {@code shrunk} files.
   *
   * @param columns the stored columns that are read, which include every key if any file has shrunk
   */
  public IntFunction<IndexEntries> netEntries(
      BitSet tableFiles, BitSet shrunk, List<String> columns) {
    Index read = view.index().withTotals(columns);
    IntFunction<IndexEntries> gross = entries(tableFiles, read);
    BitSet runs = shrunk.isEmpty() ? new BitSet() : coverage.runsOf(shrunk);
    Map<Run, IndexEntries> known = new HashMap<>();
    return part ->
        !runs.get(numberOfRun(part))
            ? gross.apply(part)
            : known.computeIfAbsent(
                runOf(part),
                run ->
                    new NetEntries(
                        gross.apply(part),
                        read,
                        run,
                        table,
                        Arrays.stream(coverage.filesOf(run))
                            .map(file -> file >= 0 && shrunk.get(file) ? file : -1)
                            .toArray()));
  }
}
