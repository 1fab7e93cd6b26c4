package dev.turnout.index.build;

import com.google.common.base.Suppliers;
import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.Postings;
import dev.turnout.index.Run;
import dev.turnout.jobs.Jobs;
import dev.turnout.jobs.Shared;
import dev.turnout.read.SplitRows;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.support.Cancellation;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Copies a run part by part on the executors, keeping the live rows of some of its files. The
 * entries stay in order, so nothing is sorted and the table's files are not read.
 */
public final class RunCopy {
  private final IndexDefinition index;
  private final Run run;
  private final DeltaSnapshot table;

  /** For each place in the run, the file's place in the copy, or -1. */
  private final int[] newPlaces;

  /** The places that the copy keeps, ascending. */
  private final int[] oldPlaces;

  private final Map<Integer, Run.Erased> erased = new HashMap<>();

  /**
   * {@code fileAt} comes from {@link Coverage#filesOf}, and {@code kept} holds the snapshot's
   * numbers of the files to keep.
   */
  public RunCopy(IndexDefinition index, Run run, TableFiles files, int[] fileAt, BitSet kept) {
    this.index = index;
    this.run = run;
    this.table = files.table();
    oldPlaces =
        IntStream.range(0, fileAt.length)
            .filter(
                place ->
                    fileAt[place] >= 0 ? kept.get(fileAt[place]) : run.failed().contains(place))
            .toArray();
    newPlaces = new int[fileAt.length];
    Arrays.fill(newPlaces, -1);
    Configuration conf = table.hadoopConf();
    for (int place = 0; place < oldPlaces.length; place++) {
      int file = fileAt[oldPlaces[place]];
      if (file >= 0) {
        newPlaces[oldPlaces[place]] = place;
        DeletedRows deleted = files.deletedRows(file);
        if (deleted != null) {
          erased.put(place, Run.Erased.of(deleted, conf, table.location()));
        }
      }
    }
  }

  /**
   * Writes the copy and returns it, or empty if a part cannot be read or the run lacks the index's
   * keys. Any other failure, such as a cancelled job, is thrown.
   */
  public Optional<Run> write(Path from, Path to, String id) {
    Optional<PartWriter> writer = PartWriter.like(run, index);
    if (writer.isEmpty()) {
      return Optional.empty();
    }
    Shared<Map<Integer, Roaring64NavigableMap>> deleted =
        Shared.broadcast(
            table.session(), new HashMap<>(Maps.transformValues(erased, Run.Erased::rows)));
    PartCopy task =
        new PartCopy(
            ReadPlan.ofStored(table, run.fields(), List.of()),
            writer.get(),
            newPlaces,
            deleted,
            from.toUri(),
            to.toUri());
    List<Copied> copied =
        Jobs.collect(
            Jobs.distribute(table.session(), run.parts(), run.parts().size()).map(task::copy));
    List<PartWriter.Written> written =
        copied.stream().flatMap(own -> Stream.ofNullable(own.part())).toList();
    deleted.destroy();
    long[] partitions = run.partitions();
    return copied.stream().anyMatch(Copied::damaged)
        ? Optional.empty()
        : Optional.of(
            new Run(
                id,
                run.schema(),
                run.zone(),
                select(run.files()),
                partitions == null || partitions.length == 0 ? partitions : select(partitions),
                IntStream.range(0, oldPlaces.length)
                    .filter(place -> run.failed().contains(oldPlaces[place]))
                    .boxed()
                    .collect(Collectors.toSet()),
                erased,
                written.stream().map(PartWriter.Written::part).toList(),
                run.sortedBy(),
                PartSummary.merge(
                    Lists.transform(written, PartWriter.Written::summary),
                    writer.get().keys().size())));
  }

  private long[] select(long[] byPlace) {
    return Arrays.stream(oldPlaces).mapToLong(place -> byPlace[place]).toArray();
  }

  /** The result of copying one part. {@code part} is null if no entry was kept. */
  private record Copied(PartWriter.@Nullable Written part, boolean damaged)
      implements Serializable {}

  @SuppressWarnings("ArrayRecordComponent")
  private record PartCopy(
      ReadPlan plan,
      PartWriter writer,
      int[] newPlaces,
      Shared<Map<Integer, Roaring64NavigableMap>> deleted,
      URI from,
      URI to)
      implements Serializable {
    Copied copy(Run.Part part) throws IOException {
      KeptEntries entries =
          new KeptEntries(
              this,
              FileSplit.ofIndex(new Path(new Path(from), part.name()).toUri(), part.bytes(), null));
      PartWriter.Written written =
          entries.hasNext() ? writer.write(entries, new Path(to), plan.hadoopConf()) : null;
      return new Copied(written, entries.damaged);
    }
  }

  /** A part's entries that stay, each naming its file by the new place. */
  private static final class KeptEntries extends AbstractIterator<InternalRow> {
    private final PartCopy task;
    private final Supplier<SplitRows> rows;
    private final UnsafeProjection copy;
    private final int fileColumn;
    private final boolean hasPostings;
    private boolean damaged;

    KeptEntries(PartCopy task, FileSplit part) {
      this.task = task;
      this.rows = Suppliers.memoize(() -> new SplitRows(task.plan, part));
      this.copy = UnsafeProjection.create(task.writer.schema());
      this.fileColumn = task.writer.schema().fieldIndex(Index.FILE.name());
      this.hasPostings = Postings.areIn(task.writer.schema());
    }

    @Override
    protected @Nullable InternalRow computeNext() {
      try {
        while (rows.get().hasNext()) {
          InternalRow entry = rows.get().next();
          InternalRow kept = hasPostings ? Postings.keeping(entry, this::newPlace) : moved(entry);
          if (kept != null) {
            return kept;
          }
        }
      } catch (Exception unreadable) {
        TaskContext.get().killTaskIfInterrupted();
        Cancellation.passOn(unreadable);
        damaged = true;
      }
      return endOfData();
    }

    /** Returns the place of a row's file in the copy, or -1 if the row goes. */
    private int newPlace(int oldPlace, int position) {
      int place = task.newPlaces[oldPlace];
      Roaring64NavigableMap deleted = task.deleted.value().get(place);
      return deleted != null && deleted.contains(position) ? -1 : place;
    }

    private @Nullable InternalRow moved(InternalRow entry) {
      int place = newPlace(entry.getInt(fileColumn), entry.getInt(fileColumn + 1));
      if (place < 0) {
        return null;
      }
      UnsafeRow kept = copy.apply(entry);
      kept.setInt(fileColumn, place);
      return kept;
    }
  }
}
