package dev.turnout.index.search;

import dev.turnout.index.IndexDamage;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.hadoop.fs.Path;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * The rows that may match in some files, by their numbers in a snapshot's list.
 *
 * @param positions for some of the files, the only such rows. In the others any row may match.
 * @param damage for the folder of each run that could not be read, the failure
 */
public record Hits(
    RoaringBitmap files, Map<Integer, Roaring64NavigableMap> positions, Map<URI, String> damage)
    implements Serializable {

  /** Every row of some files. */
  public static Hits of(RoaringBitmap files) {
    return new Hits(files, Map.of(), Map.of());
  }

  /** Returns the rows that are in both. It may change the position sets of either operand. */
  Hits and(Hits other) {
    RoaringBitmap both = RoaringBitmap.and(files, other.files);
    Map<Integer, Roaring64NavigableMap> common = merged(other, (own, rows) -> own.and(rows));
    common.forEach(
        (file, rows) -> {
          if (rows.isEmpty()) {
            both.remove(file);
          }
        });
    common.keySet().removeIf(file -> !both.contains(file));
    return new Hits(both, common, damageWith(other));
  }

  /** Returns the rows that are in either. It may change the position sets of either operand. */
  public Hits or(Hits other) {
    Map<Integer, Roaring64NavigableMap> all = merged(other, (own, rows) -> own.or(rows));
    all.keySet().removeIf(file -> hasWhole(file) || other.hasWhole(file));
    return new Hits(RoaringBitmap.or(files, other.files), all, damageWith(other));
  }

  private Map<Integer, Roaring64NavigableMap> merged(
      Hits other, BiConsumer<Roaring64NavigableMap, Roaring64NavigableMap> combine) {
    Map<Integer, Roaring64NavigableMap> result = new HashMap<>(positions);
    other.positions.forEach(
        (file, rows) -> {
          Roaring64NavigableMap own = result.putIfAbsent(file, rows);
          if (own != null) {
            combine.accept(own, rows);
          }
        });
    return result;
  }

  private Map<URI, String> damageWith(Hits other) {
    Map<URI, String> all = new HashMap<>(damage);
    all.putAll(other.damage);
    return all;
  }

  private boolean hasWhole(int file) {
    return files.contains(file) && !positions.containsKey(file);
  }

  public long positionCount() {
    return positions.values().stream().mapToLong(Roaring64NavigableMap::getLongCardinality).sum();
  }

  /** Warns of the damaged runs, and keeps this JVM's next queries away from them. */
  public void reportDamage() {
    damage.forEach((run, failure) -> IndexDamage.report(new Path(run), new IOException(failure)));
  }
}
