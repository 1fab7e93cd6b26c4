package dev.turnout.proxy.sync;

import dev.turnout.delta.Commit;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.errors.UserError;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The commits that others have made to a follower since its last sync, which a recopy would undo.
 */
final class DirectCommits {
  private static final int MAX_NAMED = 20;

  private DirectCommits() {}

  /** Refuses, naming the commits, unless the follower's log proves that there are none. */
  static void checkNone(String name, DeltaSnapshot follower, DeltaSnapshot primary) {
    DeltaSnapshot followed =
        Marker.in(follower, primary).isPresent()
            ? primary
            : Marker.predecessor(follower, primary).orElse(primary);
    Optional<String> found =
        Marker.in(follower, followed).flatMap(marker -> describe(marker, follower, followed));
    if (found.isPresent()) {
      throw UserError.LAYOUT_NEEDS_REBUILD.of(
          "Layout %s can only be recopied whole, which would discard %s. See DESCRIBE HISTORY %s, and make on the proxy each change that you want to keep. Then call turnout.sync with rebuild => true, discard_commits => true.",
          name, found.get(), follower.sql());
    }
  }

  private static Optional<String> describe(
      Marker marker, DeltaSnapshot follower, DeltaSnapshot primary) {
    long first = marker.followerVersion() + 1;
    if (follower.version() == first) {
      return Optional.empty();
    }
    List<Commit> commits = follower.log().commitsSince(marker.followerVersion()).orElse(null);
    if (commits == null) {
      return Optional.of(
          "any direct write among its versions %s to %s, whose log has partly expired"
              .formatted(first, follower.version()));
    }
    boolean otherColumns = marker.followerSchema() != follower.definition().fingerprint();
    List<String> named = new ArrayList<>();
    for (int i = 0; i < commits.size(); i++) {
      Commit commit = commits.get(i);
      if ((commit.changesRows() || (otherColumns && commit.changesMetadata()))
          && !marker.isWrittenBy(commit, primary, follower)) {
        named.add("version %s (%s)".formatted(first + i, commit.operation()));
      }
    }
    int more = named.size() - MAX_NAMED;
    return Optional.of(named)
        .filter(all -> !all.isEmpty())
        .map(
            all ->
                "what was written to it directly: "
                    + String.join(", ", all.stream().limit(MAX_NAMED).toList())
                    + (more > 0 ? " and %s more".formatted(more) : ""));
  }
}
