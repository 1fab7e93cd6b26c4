package dev.turnout.proxy.sync;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeletedRows;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.rewrite.FileRows;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.jobs.Jobs;
import dev.turnout.read.SplitRows;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * The rows that a primary has gained and lost. A file that has only changed its deletion vector
 * gives the rows in which the two differ, and any other file all that it has.
 */
final class ChangedRows {
  /** The largest change that one task reads, since that is faster than two stages. */
  private static final long SMALL_BYTES = 4 << 20;

  private static final int SMALL_FILES = 100;

  private final DeltaSnapshot primary;
  private final List<DataFile> added = new ArrayList<>();
  private final List<DataFile> removed = new ArrayList<>();

  /** The files whose deletion vector alone has changed, before and after the change. */
  private final List<DataFile> before = new ArrayList<>();

  private final List<DataFile> after = new ArrayList<>();

  ChangedRows(DeltaSnapshot primary, List<DataFile> gained, List<DataFile> lost) {
    this.primary = primary;
    boolean byPosition = StoredRows.suit(primary);
    Map<String, DataFile> gone = new HashMap<>();
    for (DataFile file : lost) {
      if (!byPosition || gone.putIfAbsent(file.path(), file) != null) {
        removed.add(file);
      }
    }
    for (DataFile now : gained) {
      DataFile then = gone.get(now.path());
      // Without a vector on either side, another writer has used the path again.
      if (then != null && then.bytes() == now.bytes() && !then.identity().equals(now.identity())) {
        before.add(gone.remove(now.path()));
        after.add(now);
      } else {
        added.add(now);
      }
    }
    removed.addAll(gone.values());
  }

  /** Estimates the bytes that are read from the files. */
  long bytes() {
    return gainedBytes()
        + DataFile.totalBytes(removed)
        + IntStream.range(0, after.size())
            .mapToLong(i -> moreDeleted(before.get(i), after.get(i)))
            .sum();
  }

  long gainedBytes() {
    return DataFile.totalBytes(added)
        + IntStream.range(0, after.size())
            .mapToLong(i -> moreDeleted(after.get(i), before.get(i)))
            .sum();
  }

  private static long moreDeleted(DataFile from, DataFile to) {
    double rows = Math.max(0, to.deletedCount() - from.deletedCount());
    return (long) (to.bytes() * rows / Math.max(1, to.storedRows().orElse(to.deletedCount())));
  }

  boolean isSmall() {
    return bytes() <= SMALL_BYTES && added.size() + removed.size() + after.size() <= SMALL_FILES;
  }

  Dataset<Row> gained() {
    return rows(added, after, before);
  }

  Dataset<Row> lost() {
    return rows(removed, before, after);
  }

  /** All rows of {@code whole}, and those that are live in {@code live} but not in {@code dead}. */
  private Dataset<Row> rows(List<DataFile> whole, List<DataFile> live, List<DataFile> dead) {
    if ((live.isEmpty() && !isSmall()) || !StoredRows.suit(primary)) {
      return FileRows.of(primary, whole);
    }
    ReadPlan plan = ReadPlan.of(primary, primary.schema(), List.of());
    List<Source> sources = new ArrayList<>();
    TableFiles stayed = FileLists.ofSome(primary, live, Set.of(), primary.zone());
    for (int file = 0; file < live.size(); file++) {
      if (dead.get(file).deletedRows() != null) {
        sources.add(new Source(StoredRows.split(plan, stayed, file), dead.get(file).deletedRows()));
      }
    }
    if (!isSmall()) {
      return FileRows.of(primary, whole)
          .union(read(plan, sources, Math.min(sources.size(), 1_000)));
    }
    TableFiles others = FileLists.ofSome(primary, whole, Set.of(), primary.zone());
    others.all().stream()
        .forEach(file -> sources.add(new Source(StoredRows.split(plan, others, file), null)));
    return read(plan, sources, 1);
  }

  private Dataset<Row> read(ReadPlan plan, List<Source> sources, int tasks) {
    return primary
        .session()
        .internalCreateDataFrame(
            Jobs.distribute(primary.session(), sources, tasks)
                .flatMap(source -> source.read(plan))
                .rdd(),
            primary.schema(),
            false);
  }

  /** A file's live rows, or only those of them that another vector deletes. */
  private record Source(FileSplit live, @Nullable DeletedRows among) implements Serializable {
    Iterator<InternalRow> read(ReadPlan plan) {
      if (among == null) {
        return new SplitRows(plan, live);
      }
      Roaring64NavigableMap positions = plan.load(among);
      positions.andNot(plan.load(live.file().deletedRows()));
      return positions.isEmpty()
          ? Collections.emptyIterator()
          : new SplitRows(plan, live.at(positions));
    }
  }
}
