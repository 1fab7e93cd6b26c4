package dev.turnout.delta.small;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.FileActions;
import dev.turnout.delta.rewrite.VectorFile;
import dev.turnout.support.Scalas;
import java.net.URI;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.actions.DeletionVectorDescriptor;
import org.apache.spark.sql.delta.actions.FileAction;
import org.roaringbitmap.RoaringBitmap;
import scala.collection.immutable.Seq;

/** The files in which a small write has found rows, and the actions that take those rows out. */
public final class TouchedFiles {
  /**
   * One such file.
   *
   * @param file its action, with only the row count left of its statistics, as Delta lists it
   * @param wideStats its statistics once some of its rows are deleted
   */
  private record Touched(DataFile file, String wideStats, RoaringBitmap changed) {}

  /** The actions of deleting by vectors, and Delta's counts of them. */
  public record Deletion(
      List<FileAction> actions,
      List<AddFile> emptied,
      long vectorsAdded,
      long vectorsUpdated,
      long vectorsRemoved) {}

  private final DeltaSnapshot table;
  private final List<Touched> files;

  private TouchedFiles(DeltaSnapshot table, List<Touched> files) {
    this.table = table;
    this.files = files;
  }

  /** Returns the files of some matches, or empty if the log lacks a file or its row count. */
  static Optional<TouchedFiles> of(DeltaSnapshot table, Matches matches) {
    Optional<FileActions> actions = FileActions.of(table);
    List<Path> places =
        matches.files().keySet().stream().map(path -> new Path(URI.create(path))).toList();
    ListMultimap<Path, DataFile> logged =
        actions.map(all -> all.at(Set.copyOf(places))).orElse(ImmutableListMultimap.of());
    if (actions.isEmpty() || places.stream().anyMatch(place -> logged.get(place).size() != 1)) {
      return Optional.empty();
    }
    List<DataFile> found = places.stream().map(place -> logged.get(place).get(0)).toList();
    Iterator<Matches.InFile> positions = matches.files().values().iterator();
    List<Touched> files = new ArrayList<>();
    for (DataFile wide : WideStats.of(table, found)) {
      if (wide.storedRows().isEmpty()) {
        return Optional.empty();
      }
      files.add(
          new Touched(
              wide.withStats("{\"numRecords\":" + wide.storedRows().getAsLong() + "}"),
              Objects.requireNonNull(wide.stats()),
              positions.next().changed()));
    }
    return Optional.of(new TouchedFiles(table, files));
  }

  /** Returns those in which a row changes. */
  public TouchedFiles changed() {
    return new TouchedFiles(table, files.stream().filter(own -> !own.changed.isEmpty()).toList());
  }

  public List<DataFile> files() {
    return Lists.transform(files, Touched::file);
  }

  public Seq<AddFile> actions() {
    return Scalas.seq(Lists.transform(files(), DataFile::action));
  }

  long changedRows() {
    return files.stream().mapToLong(own -> own.changed.getLongCardinality()).sum();
  }

  /** Writes deletion vectors for the changed rows. A file that keeps no row is removed. */
  public Deletion deleteByVectors() {
    List<Touched> changed = changed().files;
    Map<DataFile, RoaringBitmap> positions = new LinkedHashMap<>();
    changed.forEach(own -> positions.put(own.file, own.changed));
    Map<DataFile, DeletionVectorDescriptor> vectors = VectorFile.write(table, positions);

    List<FileAction> actions = new ArrayList<>();
    List<AddFile> emptied = new ArrayList<>();
    long now = System.currentTimeMillis();
    for (Touched own : changed) {
      DeletionVectorDescriptor vector = vectors.get(own.file);
      if (vector == null) {
        emptied.add(own.file.action());
      } else {
        actions.add(
            own.file.withStats(own.wideStats).action().removeRows(vector, false, true)._1());
      }
    }
    changed.forEach(own -> actions.add(own.file.action().removeWithTimestamp(now, true)));
    long updated = vectors.keySet().stream().filter(file -> file.deletedRows() != null).count();
    return new Deletion(
        actions,
        emptied,
        vectors.size() - updated,
        updated,
        emptied.stream().filter(file -> file.deletionVector() != null).count());
  }
}
