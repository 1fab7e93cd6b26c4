package dev.turnout.index.covering;

import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDamage;
import dev.turnout.index.build.Entries;
import dev.turnout.read.plan.DecodedRows;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.IndexEntries;
import dev.turnout.read.plan.RowPredicate;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** A run's entries read as the table's rows, by a query that needs no column which they lack. */
final class RunRows implements IndexEntries {
  private static final long serialVersionUID = 1L;

  private final UUID scan;
  private final PartRebuild rebuild;
  private final Entries entries;

  /** By its place in the run, each file that the query reads, with its deletion vector. */
  private final Entries.@Nullable Input[] live;

  /** The places of the files that a VACUUM may have deleted: a clone's, or an older version's. */
  private final BitSet mayBeVacuumed = new BitSet();

  private final boolean hasDeletedRows;

  /** {@code fileAt} gives the number of the file at each place, or -1 if its rows are unwanted. */
  RunRows(UUID scan, PartRebuild rebuild, Entries entries, TableFiles files, int[] fileAt) {
    this.scan = scan;
    this.rebuild = rebuild;
    this.entries = entries;
    live = new Entries.Input[fileAt.length];
    boolean isPast = !files.table().isLastListed();
    for (int place = 0; place < live.length; place++) {
      if (fileAt[place] >= 0) {
        live[place] = entries.input(files, fileAt[place], place, true);
        mayBeVacuumed.set(place, isPast || files.isBorrowed(fileAt[place]));
      }
    }
    hasDeletedRows = inputs().anyMatch(file -> file.split().file().deletedRows() != null);
  }

  private Stream<Entries.Input> inputs() {
    return Arrays.stream(live).filter(Objects::nonNull);
  }

  /** Each split gets its own, so that a task holds the deletion vectors of its open parts alone. */
  @Override
  public RowPredicate liveRows() {
    return new LiveRows();
  }

  @Override
  public FileSplit rebuild(FileSplit lost, Exception failure) {
    Path path = new Path(lost.path());
    IndexDamage.report(path.getParent(), failure);
    Iterator<InternalRow> all =
        entries.read(
            inputs().iterator(),
            place -> {
              throw Scalas.unchecked(failure);
            });
    return Scalas.io(() -> rebuild.write(path.getName(), all, entries.plan().hadoopConf(), this));
  }

  private final class LiveRows implements RowPredicate {
    private final SourceAccess sources = new SourceAccess(scan);
    private final @Nullable Roaring64NavigableMap[] deleted =
        new Roaring64NavigableMap[live.length];

    @Override
    public List<String> columns() {
      return hasDeletedRows
          ? List.of(Index.FILE.name(), Index.POSITION.name())
          : List.of(Index.FILE.name());
    }

    @Override
    public int keep(DecodedRows batch, int[] rows, int count) {
      ColumnVector places = batch.column(Index.FILE.name());
      ColumnVector positions = hasDeletedRows ? batch.column(Index.POSITION.name()) : null;
      int kept = 0;
      for (int i = 0; i < count; i++) {
        int place = places.getInt(rows[i]);
        Entries.Input file = live[place];
        if (file != null
            && (positions == null || !deletedIn(file).contains(positions.getInt(rows[i])))) {
          rows[kept++] = rows[i];
          if (!sources.knows(place)) {
            sources.require(place, file.split(), mayBeVacuumed.get(place));
          }
        }
      }
      try {
        sources.check(entries.plan().hadoopConf());
      } catch (IOException denied) {
        throw Scalas.unchecked(denied);
      }
      return kept;
    }

    private Roaring64NavigableMap deletedIn(Entries.Input file) {
      Roaring64NavigableMap rows = deleted[file.place()];
      if (rows == null) {
        rows = entries.plan().load(file.split().file().deletedRows());
        deleted[file.place()] = rows;
      }
      return rows;
    }
  }
}
