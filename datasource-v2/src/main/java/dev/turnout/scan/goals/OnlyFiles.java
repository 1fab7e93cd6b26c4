package dev.turnout.scan.goals;

import dev.turnout.files.TableFiles;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Selection;
import java.util.BitSet;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The rows in some of a table's files, since a summary stands for the others.
 *
 * @param identities see {@link TableFiles#identity}
 */
public record OnlyFiles(Set<Long> identities) implements Goal {
  public static OnlyFiles of(TableFiles files, BitSet some) {
    return new OnlyFiles(some.stream().mapToObj(files::identity).collect(Collectors.toSet()));
  }

  @Override
  public Selection narrow(Selection matching, ScanFilter filter) {
    return matching.keep(
        TableFiles.select(
            matching.chosen(), file -> identities.contains(matching.files().identity(file))));
  }

  @Override
  public boolean reliesOnDroppedFiles() {
    return true;
  }

  @Override
  public boolean needsWholeFilter() {
    return false;
  }

  @Override
  public String toString() {
    return "only what the summary cannot answer";
  }
}
