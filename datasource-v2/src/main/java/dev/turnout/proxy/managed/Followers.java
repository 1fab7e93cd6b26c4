package dev.turnout.proxy.managed;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.ProxyNotes;
import dev.turnout.errors.UserError;
import dev.turnout.jobs.Progress;
import dev.turnout.proxy.sync.FollowerSync;
import dev.turnout.proxy.sync.FollowerSync.Rebuild;
import dev.turnout.proxy.sync.Outcome;
import dev.turnout.proxy.sync.Owned;
import dev.turnout.proxy.sync.Recluster;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import dev.turnout.proxy.table.TargetState;
import dev.turnout.proxy.table.Targets;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Scalas;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.types.StructType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the followers of a managed proxy in step. Nothing here commits to the primary. */
public final class Followers {
  private static final Logger LOG = LoggerFactory.getLogger(Followers.class);

  private final TableName fullName;
  private final String proxy;
  private final Targets targets;

  /** Refuses an external proxy. */
  public Followers(ProxyTable table) {
    this.fullName = table.fullName();
    this.proxy = table.name();
    this.targets = table.targets();
    if (!targets.definition().isManaged()) {
      throw UserError.WRONG_KIND_OF_TABLE.of(
          "Proxy %s has sync = 'external', so Turnout does not look after its targets. To switch: ALTER TABLE %s SET TBLPROPERTIES (sync = 'immediate')",
          proxy, QuotingUtils.quoteIfNeeded(proxy));
    }
  }

  /** Fails if the table that a write through a proxy changed has ceased to be the primary. */
  private static void checkStillPrimary(ProxyTable written) {
    if (!written.current().hasPrimaryOf(written)) {
      throw UserError.CONCURRENT_CHANGE.of(
          "The primary of proxy %s changed while this statement wrote to %s, so the proxy may lack the change. Look whether it has it, and else run the statement again.",
          written.name(), written.targets().defaultName());
    }
  }

  /** Does {@code work} for each follower, and only then reports those for which it failed. */
  public Map<String, Outcome> forEach(Function<String, Outcome> work) {
    Map<String, Outcome> outcomes = new LinkedHashMap<>();
    Map<String, Exception> failures = new LinkedHashMap<>();
    for (String follower : targets.followerNames()) {
      try {
        outcomes.put(follower, work.apply(follower));
      } catch (Exception failure) {
        Cancellation.passOn(failure);
        failures.put(follower, failure);
      }
    }
    if (!failures.isEmpty()) {
      Exception first = failures.values().iterator().next();
      failures.values().stream().skip(1).forEach(first::addSuppressed);
      throw Scalas.unchecked(first);
    }
    return outcomes;
  }

  /** Syncs one follower, which need not be listed in the proxy yet. */
  public Outcome sync(String follower, Rebuild rebuild) {
    if (rebuild != Rebuild.NO) {
      new Neighbours(fullName).checkMayFollow(targets.open(follower), targets.openDefault());
    }
    return Progress.step(
        "syncing %s of %s".formatted(follower, proxy),
        () -> FollowerSync.run(() -> syncOf(follower), rebuild));
  }

  /** Checks that a write reached the primary, and syncs the followers if the proxy does so. */
  public static void afterWrite(ProxyTable proxy) {
    checkStillPrimary(proxy);
    if (proxy.targets().definition().syncsAtOnce()) {
      new Followers(proxy).syncOrWarn();
    }
  }

  /** Syncs each follower after a write. A failure only warns, since the write has succeeded. */
  public void syncOrWarn() {
    targets.followerNames().forEach(this::syncOrWarn);
  }

  public void syncOrWarn(String follower) {
    try {
      sync(follower, Rebuild.NO);
    } catch (Exception failure) {
      LOG.warn(
          "The change to {} is committed, but its layout {} lags behind. Reads stay right, and CALL turnout.sync repairs it.",
          proxy,
          follower,
          failure);
    }
  }

  public Outcome recluster(String follower, long maxBytes) {
    return Progress.step(
        "reclustering %s of %s".formatted(follower, proxy),
        () ->
            Outcome.retrying(
                () ->
                    Recluster.run(
                        Owned.follower(
                            follower,
                            targets.open(follower).table(),
                            targets.openDefault().table()),
                        maxBytes)));
  }

  /** Refuses a new schema of the primary that some follower could not take. */
  public void checkCanTake(StructType schema) {
    for (TargetState state : targets.states()) {
      if (state.target() != null
          && targets.followerNames().contains(state.name())
          && Owned.doubt(state.target().table(), targets.openDefault().table()).isEmpty()) {
        syncOf(state.name())
            .objectionTo(schema)
            .ifPresent(
                why -> {
                  throw UserError.UNSUPPORTED.of(
                      "Layout %s of proxy %s cannot take this change, since %s. Nothing was changed. Mend that, or call turnout.remove_layout first.",
                      state.name(), proxy, why);
                });
      }
    }
  }

  /** Prepares a sync. The follower is opened first, so that it cannot be ahead of the primary. */
  private FollowerSync syncOf(String follower) {
    DeltaSnapshot own = targets.open(follower).table();
    DeltaSnapshot primary = targets.openDefault().table();
    new ProxyNotes(primary).add(fullName.sql());
    return new FollowerSync(
        primary, Owned.layout(follower, fullName.sibling(follower).canonical(), own, primary));
  }
}
