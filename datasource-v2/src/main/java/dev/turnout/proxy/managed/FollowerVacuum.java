package dev.turnout.proxy.managed;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.dml.DeltaWrites;
import dev.turnout.delta.storage.Vacuums;
import dev.turnout.index.upkeep.Indexes;
import dev.turnout.jobs.Progress;
import dev.turnout.proxy.sync.ErasedFiles;
import dev.turnout.proxy.sync.FollowerSync.Rebuild;
import dev.turnout.proxy.sync.Owned;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.Targets;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.Table;

/** Erases from a managed proxy's followers what a VACUUM erases from its primary. */
public final class FollowerVacuum {
  /** What was done to one table. */
  public record Result(long filesPurged, long filesDeleted) {}

  private final ProxyTable proxy;
  private final Followers followers;
  private final Optional<Double> hours;

  /**
   * Syncs every follower, and throws if one cannot catch up. Call it before the primary's VACUUM: a
   * sync reads removed files, and proves that the follower is {@link Owned}.
   */
  public FollowerVacuum(ProxyTable proxy, Optional<Double> hours) {
    this.proxy = proxy;
    this.followers = new Followers(proxy);
    this.hours = hours;
    followers.forEach(follower -> followers.sync(follower, Rebuild.NO));
    Targets targets = proxy.targets();
    if (!targets.followerNames().isEmpty()) {
      Neighbours neighbours = new Neighbours(proxy.fullName());
      targets
          .followerNames()
          .forEach(name -> neighbours.checkMayVacuum(targets.open(name), targets.openOthers(name)));
    }
  }

  /** Vacuums each follower. Call it after the primary's VACUUM. */
  public Map<String, Result> run() {
    Map<String, Result> results = new LinkedHashMap<>();
    // The primary's VACUUM may have erased what a writer deleted while it ran.
    followers.forEach(follower -> followers.sync(follower, Rebuild.NO));
    for (String follower : proxy.targets().followerNames()) {
      results.put(follower, Progress.step("vacuuming " + follower, () -> vacuum(follower)));
    }
    return results;
  }

  private Result vacuum(String name) {
    if (Vacuums.isForbidden(latest(name))) {
      // Only its catalog may purge it, and delete the files that syncs have replaced.
      new Indexes(latest(name)).maintain(0);
      return new Result(0, 0);
    }
    DeltaSnapshot primary = proxy.targets().openDefault().table();
    Set<String> overdue =
        new HashSet<>(
            ErasedFiles.upTo(Vacuums.lastExpiredVersion(primary, hours), primary, latest(name)));
    long purged = purge(name, overdue);
    DeltaSnapshot follower = latest(name);
    long deleted = Owned.follower(name, follower, primary).deleteRemoved(overdue);
    // A follower may require a longer retention than its primary. The overdue files are already
    // deleted, so that delays only the others.
    Optional<Double> own = hours.filter(given -> allows(follower, hours));
    Table table = proxy.fullName().sibling(name).load().orElseThrow();
    deleted += Indexes.vacuum(DeltaWrites.of(follower), own, () -> Vacuums.run(table, own));
    return new Result(purged, deleted);
  }

  /**
   * Rewrites the files that hold deleted rows or dropped columns. The latter join {@code overdue}.
   */
  private long purge(String name, Set<String> overdue) {
    long purged = 0;
    List<DataFile> live = latest(name).log().liveFiles();
    // Delta's purge would leave a layout's rows out of order.
    if (live.stream().anyMatch(FollowerVacuum::hasDeletedRows)) {
      purged =
          followers.recluster(name, Long.MAX_VALUE).removed().stream()
              .filter(FollowerVacuum::hasDeletedRows)
              .count();
      live = latest(name).log().liveFiles();
    }
    DeltaSnapshot follower = latest(name);
    if (follower.definition().mapsColumns()
        || live.stream().anyMatch(FollowerVacuum::hasDeletedRows)) {
      long rewritten = Vacuums.purge(follower);
      if (rewritten > 0) {
        Set<DataFile> remaining = Set.copyOf(latest(name).log().liveFiles());
        live.stream()
            .filter(file -> !hasDeletedRows(file) && !remaining.contains(file))
            .forEach(file -> overdue.add(file.path()));
        followers.recluster(name, Long.MAX_VALUE);
      }
      purged += rewritten;
    }
    return purged;
  }

  private static boolean hasDeletedRows(DataFile file) {
    return file.deletedRows() != null;
  }

  private static boolean allows(DeltaSnapshot table, Optional<Double> hours) {
    try {
      Vacuums.checkRetention(table, hours);
      return true;
    } catch (IllegalArgumentException tooShort) {
      return false;
    }
  }

  private DeltaSnapshot latest(String name) {
    return proxy.targets().open(name).table();
  }
}
