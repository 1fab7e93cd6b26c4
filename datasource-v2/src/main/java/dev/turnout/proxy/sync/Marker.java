package dev.turnout.proxy.sync;

import com.google.common.collect.Streams;
import dev.turnout.delta.Commit;
import dev.turnout.delta.Definition;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.rewrite.TableRewrite;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A follower's record of which rows it holds. It is committed together with them, as five of
 * Delta's transaction identifiers. By itself it proves nothing: see {@link Backlog}.
 *
 * @param primaryVersion the version whose rows the commit left the follower with
 * @param followerVersion the version that the commit was based on
 * @param primarySchema the primary's {@link Definition#fingerprint}
 * @param followerSchema the follower's fingerprint
 * @param primaryCommit the primary's version and that commit's fingerprint, or 0 if not recorded
 */
record Marker(
    long primaryVersion,
    long followerVersion,
    long primarySchema,
    long followerSchema,
    long primaryCommit) {
  private static final List<String> PARTS =
      List.of("primary_version", "follower_version", "primary_schema", "follower_schema");

  /** The name of the one optional identifier, which a stored marker may lack. */
  private static final String COMMIT = "primary_commit";

  static Optional<Marker> in(DeltaSnapshot follower, DeltaSnapshot primary) {
    Map<String, Long> recorded = follower.log().transactions();
    List<Long> values =
        PARTS.stream()
            .flatMap(part -> Stream.ofNullable(recorded.get(name(part, primary, follower))))
            .toList();
    return values.size() < PARTS.size()
        ? Optional.empty()
        : Optional.of(
            new Marker(
                values.get(0),
                values.get(1),
                values.get(2),
                values.get(3),
                recorded.getOrDefault(name(COMMIT, primary, follower), 0L)));
  }

  /**
   * The version that a follower holds of a table which has since been replaced. REPLACE gives a
   * table a new id, but its log goes on.
   */
  static Optional<DeltaSnapshot> predecessor(DeltaSnapshot follower, DeltaSnapshot primary) {
    return follower.log().transactions().entrySet().stream()
        .filter(record -> record.getKey().endsWith(":" + PARTS.get(0)))
        .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
        .flatMap(
            record ->
                primary
                    .log()
                    .at(record.getValue())
                    .filter(then -> record.getKey().equals(name(PARTS.get(0), then, follower)))
                    .stream())
        .findFirst()
        .filter(then -> !then.tableId().equals(primary.tableId()));
  }

  /**
   * Records that {@code rewrite}, begun on {@code follower}, leaves the rows of {@code primary}.
   */
  static void record(TableRewrite rewrite, DeltaSnapshot primary, DeltaSnapshot follower) {
    List<Long> values =
        List.of(
            primary.version(),
            follower.version(),
            primary.definition().fingerprint(),
            rewrite.definition().fingerprint());
    Streams.forEachPair(
        PARTS.stream(),
        values.stream(),
        (part, value) -> rewrite.setTransaction(name(part, primary, follower), value));
    rewrite.setTransaction(name(COMMIT, primary, follower), commitOf(primary, primary.version()));
  }

  /** Whether the primary has another commit under the recorded version, as after a restore. */
  boolean isOfAnotherHistory(DeltaSnapshot primary) {
    if (primaryCommit == 0 || primaryCommit >>> Integer.SIZE != primaryVersion) {
      return false;
    }
    long now = commitOf(primary, primaryVersion);
    return now != 0 && now != primaryCommit;
  }

  private static long commitOf(DeltaSnapshot primary, long version) {
    return primary.log().fingerprint(version).stream()
        .mapToLong(hash -> (version << Integer.SIZE) | Integer.toUnsignedLong(hash))
        .findAny()
        .orElse(0);
  }

  boolean isWrittenBy(Commit commit, DeltaSnapshot primary, DeltaSnapshot follower) {
    return commit.setsTransaction(name(PARTS.get(1), primary, follower), followerVersion);
  }

  /** Names an identifier. It includes the follower's id, since a clone may copy identifiers. */
  private static String name(String part, DeltaSnapshot primary, DeltaSnapshot follower) {
    return String.join(":", "turnout", primary.tableId().id(), follower.tableId().id(), part);
  }
}
