package dev.turnout.scan.index;

import dev.turnout.index.search.Hits;
import dev.turnout.index.search.Lookup;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadTask;
import dev.turnout.support.ReadMeter;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** A lookup, and the files for which one task evaluates it. */
record Finder(Lookup lookup, RoaringBitmap files) implements ReadTask.RowFinder {
  /** What one task of a search job found, unless that was too much, and what it read. */
  record Result(@Nullable Hits hits, long bytesRead) implements Serializable {}

  Result findAtMost(long positions) {
    ReadMeter meter = new ReadMeter();
    Hits hits = meter.during(() -> lookup.find(files));
    return new Result(hits.positionCount() <= positions ? hits : null, meter.indexBytes.sum());
  }

  @Override
  public boolean searches(FileSplit split) {
    return files.contains(split.file().number());
  }

  @Override
  public List<FileSplit> narrow(List<FileSplit> splits) {
    Hits hits =
        lookup.find(
            RoaringBitmap.bitmapOfUnordered(
                splits.stream()
                    .filter(this::searches)
                    .mapToInt(split -> split.file().number())
                    .toArray()));
    hits.reportDamage();
    List<FileSplit> narrowed = new ArrayList<>();
    for (FileSplit split : splits) {
      int file = split.file().number();
      Roaring64NavigableMap positions = hits.positions().get(file);
      if (!searches(split) || hits.files().contains(file)) {
        narrowed.add(positions == null ? split : split.at(positions));
      }
    }
    return narrowed;
  }
}
