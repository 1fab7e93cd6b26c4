package dev.turnout.scan;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.files.FileLists;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A follower, and the files that its primary has had appended since the version that it holds. */
public record TargetAndTail(Target target, DeltaSnapshot primary, List<DataFile> tail)
    implements AccessPath {
  @Override
  public List<Selection> select(ScanRequest request, Set<Column> columns) {
    return List.of(
        target.select(request, columns).get(0),
        request.matchingIn(FileLists.ofSome(primary, tail, columns, request.zone())));
  }

  @Override
  public Optional<DeltaSnapshot> tailOf() {
    return Optional.of(primary);
  }

  /** Ignores the tail, since the versions of the follower and the primary decide its files. */
  @Override
  public boolean equals(Object other) {
    return other instanceof TargetAndTail that
        && target.equals(that.target)
        && primary.equals(that.primary);
  }

  @Override
  public int hashCode() {
    return target.hashCode();
  }
}
