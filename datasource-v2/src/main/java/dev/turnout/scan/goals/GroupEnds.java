package dev.turnout.scan.goals;

import dev.turnout.domain.Column;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Selection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A row of each group. A covering index whose keys begin with these columns has each group's
 * entries side by side, so its reader can drop the others.
 *
 * @param ranged if set, the rows with a group's least and greatest value of it are wanted too
 */
public record GroupEnds(Set<Column> groups, @Nullable Column ranged) implements Goal {
  /** Whether entries that are sorted by some keys are grouped, and within groups ordered, so. */
  public boolean follows(List<Column> keys) {
    int size = groups.size();
    return keys.size() >= size + (ranged == null ? 0 : 1)
        && groups.containsAll(keys.subList(0, size))
        && (ranged == null || keys.get(size).equals(ranged));
  }

  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    return matching;
  }

  @Override
  public Set<Column> columns() {
    return groups;
  }

  @Override
  public String toString() {
    return (ranged == null ? "a row" : "the least and greatest " + ranged)
        + " for each "
        + groups.stream().map(Column::toString).sorted().collect(Collectors.joining(", "));
  }
}
