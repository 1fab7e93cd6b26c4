package dev.turnout.index.search;

import java.io.Serializable;
import java.util.List;
import org.roaringbitmap.RoaringBitmap;

/**
 * A tree of index searches and sets of files, which finds a superset of the rows that pass a
 * filter. The driver, a job or a task of the scan evaluates it, each for its own files.
 */
public interface Lookup extends Serializable {
  /** Reads the indexes, and returns the rows that may match in some files. */
  Hits find(RoaringBitmap among);

  /**
   * Returns up to {@code count} lookups that share this one's work, where one run can be searched
   * by several tasks. Together they find every row that may match.
   */
  default List<Lookup> shares(int count) {
    return List.of(this);
  }

  /** Every row of some files. */
  record InFiles(RoaringBitmap files) implements Lookup {
    @Override
    public Hits find(RoaringBitmap among) {
      return Hits.of(RoaringBitmap.and(files, among));
    }
  }

  /** The rows that both find. The second looks only in the files that the first leaves. */
  record Both(Lookup first, Lookup second) implements Lookup {
    @Override
    public Hits find(RoaringBitmap among) {
      Hits found = first.find(among);
      return found.and(second.find(found.files()));
    }

    @Override
    public List<Lookup> shares(int count) {
      return first instanceof InFiles
          ? second.shares(count).stream().<Lookup>map(own -> new Both(first, own)).toList()
          : first.shares(count).stream().<Lookup>map(own -> new Both(own, second)).toList();
    }
  }

  /** The rows that any arm finds. */
  record AnyOf(List<Lookup> arms) implements Lookup {
    @Override
    public Hits find(RoaringBitmap among) {
      return arms.stream()
          .map(arm -> arm.find(among))
          .reduce(Hits.of(new RoaringBitmap()), Hits::or);
    }
  }
}
