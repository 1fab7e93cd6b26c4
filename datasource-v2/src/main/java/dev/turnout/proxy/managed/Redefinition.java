package dev.turnout.proxy.managed;

import com.google.common.base.Suppliers;
import dev.turnout.delta.Commit;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.ProxyNotes;
import dev.turnout.errors.UserError;
import dev.turnout.jobs.Progress;
import dev.turnout.proxy.sync.FollowerSync;
import dev.turnout.proxy.sync.Owned;
import dev.turnout.proxy.sync.RowDigest;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.Targets;
import dev.turnout.scan.Target;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes sure that no query sees other rows because a proxy's definition has changed. */
public final class Redefinition {
  private Redefinition() {}

  /**
   * Checks and prepares a new definition before it is stored. {@code before} is null for a new
   * proxy.
   */
  public static void prepare(@Nullable ProxyTable before, ProxyTable after) {
    Targets next = after.targets();
    Targets old = before != null && before.isManaged() ? before.targets() : null;
    boolean samePrimary = before != null && after.hasPrimaryOf(before);
    List<String> joining =
        next.followerNames().stream()
            .filter(name -> old == null || !samePrimary || old.find(name).isEmpty())
            .toList();
    if (after.isManaged() && (!samePrimary || !joining.isEmpty())) {
      checkNeighbours(after, joining, samePrimary);
    }
    if (old != null && !samePrimary) {
      release(old, after);
    }
    if (after.isManaged()) {
      // Nothing kept the markers of an external proxy's targets true.
      enrol(next, joining, before != null && old == null);
    }
    leaveNote(after);
  }

  /** Lets a VACUUM of a managed proxy's primary find its followers before their first sync. */
  public static void leaveNote(ProxyTable proxy) {
    Targets targets = proxy.targets();
    if (proxy.isManaged() && !targets.followerNames().isEmpty()) {
      Optional.ofNullable(targets.stateOf(targets.defaultName()).target())
          .ifPresent(primary -> new ProxyNotes(primary.table()).add(proxy.fullName().sql()));
    }
  }

  /**
   * Stores a new definition by {@code store}, and takes it back by {@code undo} if the old primary
   * has been written to meanwhile. A writer looks at the definition after its commit ({@link
   * Followers#afterWrite}), and this at the log after storing, so one of the two sees the other.
   */
  public static void replace(ProxyTable before, ProxyTable after, Runnable store, Runnable undo) {
    Targets old = before.isManaged() && !after.hasPrimaryOf(before) ? before.targets() : null;
    Target start = old == null ? null : old.stateOf(old.defaultName()).target();
    prepare(before, after);
    store.run();
    Target now = old == null ? null : old.stateOf(old.defaultName()).target();
    if (start != null
        && now != null
        && !now.table()
            .log()
            .commitsSince(start.table().version())
            .filter(commits -> commits.stream().noneMatch(Commit::changesRows))
            .isPresent()) {
      undo.run();
      throw UserError.CONCURRENT_CHANGE.of(
          "%s was written to during this statement, so it stays the primary of proxy %s. Run the statement again, with the writers paused.",
          start.name(), before.name());
    }
  }

  private static void checkNeighbours(ProxyTable proxy, List<String> joining, boolean samePrimary) {
    Targets targets = proxy.targets();
    Neighbours neighbours = new Neighbours(proxy.fullName());
    Target primary = targets.openDefault();
    if (!samePrimary) {
      neighbours.checkMayLead(primary);
    }
    for (String name : joining) {
      Target follower = targets.open(name);
      neighbours.checkMayFollow(follower, primary);
      neighbours.checkApart(
          neighbours.folder(follower.table().location()),
          proxy.fullName().sibling(name),
          targets.openOthers(name));
    }
  }

  /**
   * Catches up the targets that stay when the primary changes or the proxy becomes external, since
   * they will be trusted without their markers. Only a listed follower is synced, since any other
   * table's marker may be left from an earlier role.
   */
  private static void release(Targets old, ProxyTable after) {
    Targets next = after.targets();
    List<Target> staying = next.openOthers("");
    List<Target> followers =
        staying.stream()
            .filter(
                target -> old.find(target.name()).filter(old.followerNames()::contains).isPresent())
            .toList();
    // The statement may be the one that gives the primary's new name.
    Optional<Target> primary =
        Optional.ofNullable(old.stateOf(old.defaultName()).target())
            .or(
                () ->
                    staying.stream()
                        .filter(
                            candidate ->
                                old.find(candidate.name()).isEmpty()
                                    && followers.stream()
                                        .anyMatch(target -> follows(target, candidate)))
                        .findFirst());
    if (!followers.isEmpty()) {
      // The followers will be read under their own names, without the primary's policies.
      primary.ifPresent(source -> checkMayCopy(source.table()));
    }
    boolean proven = true;
    for (Target target : staying) {
      DeltaSnapshot source = primary.map(Target::table).orElse(null);
      if (source != null && followers.contains(target) && follows(target, primary.get())) {
        Supplier<FollowerSync> sync =
            () ->
                new FollowerSync(
                    source,
                    Owned.follower(target.name(), next.open(target.name()).table(), source));
        FollowerSync.run(sync, FollowerSync.Rebuild.NO);
        if (!after.isManaged() || target.name().equals(next.defaultName())) {
          sync.get().release();
        }
      } else {
        proven &= source != null && source.tableId().equals(target.table().tableId());
      }
    }
    if (!after.isManaged() && !proven) {
      verified(next.openDefault(), next.openOthers(next.defaultName()));
    }
  }

  private static void checkMayCopy(DeltaSnapshot table) {
    Authorization.checkSeesEverything(table);
    Authorization.checkMayMaintain(table);
  }

  private static boolean follows(Target target, Target primary) {
    return Owned.doubt(target.table(), primary.table()).isEmpty();
  }

  private static void enrol(Targets targets, List<String> joining, boolean distrustMarkers) {
    List<Target> followers = joining.stream().map(targets::open).toList();
    Target primary = targets.openDefault();
    List<Target> unproven =
        followers.stream()
            .filter(
                follower ->
                    distrustMarkers || !FollowerSync.isProven(primary.table(), follower.table()))
            .toList();
    verified(primary, unproven)
        .forEach(copy -> new FollowerSync(primary.table(), copy).markEqual());
  }

  private static List<Owned> verified(Target primary, List<Target> copies) {
    if (!copies.isEmpty()) {
      checkMayCopy(primary.table());
      copies.forEach(copy -> checkMayCopy(copy.table()));
    }
    Supplier<RowDigest> expected =
        Suppliers.memoize(
            () ->
                Progress.step(
                    "verifying " + primary.name(), () -> RowDigest.of(primary.table(), "true")));
    copies.forEach(
        copy ->
            Targets.difference(primary, copy)
                .ifPresent(
                    difference -> {
                      throw UserError.TARGETS_DIFFER.of(
                          "Turnout cannot keep the targets equal, since they differ now: %s. Make them equal, or take that one out.",
                          difference);
                    }));
    return copies.stream()
        .map(copy -> Owned.verifiedCopy(copy.name(), copy.table(), expected.get(), primary.name()))
        .toList();
  }
}
