package dev.turnout.scan.goals;

import dev.turnout.files.TableFiles;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Selection;
import java.util.List;
import java.util.Set;

/**
 * The rows that one step of a write works on.
 *
 * @param files the only ones to read, by their logged paths
 * @param keys values that every such row has
 */
public record WrittenRows(Set<String> files, List<RowFilter> keys) implements Goal {
  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    return matching.keep(
        TableFiles.select(
            matching.chosen(), file -> files.contains(matching.files().loggedPath(file))));
  }

  /** True if the list has every one of the files. A path spelt otherwise would be passed over. */
  public boolean isWithin(TableFiles all) {
    return TableFiles.select(all.listed(), file -> files.contains(all.loggedPath(file)))
            .cardinality()
        == files.size();
  }

  @Override
  public String toString() {
    return "the rows that a write may change";
  }
}
