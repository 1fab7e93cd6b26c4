package dev.turnout.scan.goals;

import dev.turnout.files.TableFiles;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Selection;
import dev.turnout.support.BitSets;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rows that one step of a write works on.
 *
 * @param files the only ones to read, by their logged paths, or null if any may be read
 * @param keys values that every such row has
 */
public record WrittenRows(@Nullable Set<String> files, List<RowFilter> keys) implements Goal {
  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    return files == null
        ? matching
        : matching.keep(BitSets.both(matching.files().at(files), matching.chosen()));
  }

  /** True if the list has every one of the files. A path spelt otherwise would be passed over. */
  public boolean isWithin(TableFiles all) {
    return files == null || all.at(files).cardinality() == files.size();
  }

  @Override
  public String toString() {
    return "the rows that a write may change";
  }
}
