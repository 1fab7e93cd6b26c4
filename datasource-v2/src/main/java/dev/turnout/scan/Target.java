package dev.turnout.scan;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One layout of a table's rows, under the name that the user gave it. As an access path, it reads
 * the layout's own files.
 *
 * @param repair for a follower, what to do if one of its files is damaged
 */
public record Target(String name, DeltaSnapshot table, @Nullable String repair)
    implements AccessPath {
  @Override
  public Target target() {
    return this;
  }

  @Override
  public boolean isOneTable() {
    return true;
  }

  @Override
  public List<Selection> select(ScanRequest request, Set<Column> columns) {
    TableFiles files =
        FileLists.of(table, columns, request.zone())
            .orElseGet(
                () ->
                    FileLists.listedByDelta(table, request.filter().expressions(), request.zone()));
    return List.of(request.matchingIn(files));
  }
}
