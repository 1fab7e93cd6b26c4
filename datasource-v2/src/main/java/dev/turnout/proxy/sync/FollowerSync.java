package dev.turnout.proxy.sync;

import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.Commit;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.Definition;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.TableLog;
import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.delta.rewrite.FileRows;
import dev.turnout.delta.rewrite.TableRewrite;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.domain.Column;
import dev.turnout.errors.UserError;
import dev.turnout.protection.Audience;
import dev.turnout.protection.CopyGuard;
import dev.turnout.protection.SourceFile;
import dev.turnout.scan.exec.DamagedFollowers;
import dev.turnout.support.Folder;
import java.io.FileNotFoundException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructType;

/** Brings one version of a follower up to one version of its primary, in a single commit. */
public final class FollowerSync {
  /** Whether a sync may copy the whole table. If it may, it also checks for damaged files. */
  public enum Rebuild {
    NO,
    /** May recopy, unless someone else has committed to the follower. */
    KEEPING_COMMITS,
    DISCARDING_COMMITS
  }

  private static final String OPERATION = "TURNOUT SYNC";

  private final Owned owned;
  private final String name;
  private final DeltaSnapshot primary;
  private final DeltaSnapshot follower;

  public FollowerSync(DeltaSnapshot primary, Owned owned) {
    this.owned = owned;
    this.name = owned.name();
    this.primary = primary;
    this.follower = owned.table();
    if (primary.tableId().equals(follower.tableId())) {
      throw UserError.UNUSABLE_TARGET.of(
          "Layout %s is the primary itself. Take it out with turnout.remove_layout.", name);
    }
  }

  /**
   * Gives a layout that Turnout built the table features that its primary has gained, and returns
   * whether that took a commit. Delta wants them before the schema change that uses them.
   */
  private boolean enableFeatures() {
    Map<String, String> lacking = LayoutProperties.lacking(primary, follower);
    if (!lacking.isEmpty()) {
      TableRewrite rewrite = owned.rewrite();
      rewrite.redefine(follower.definition().withProperties(lacking));
      rewrite.commitRearrangement(OPERATION);
    }
    return !lacking.isEmpty();
  }

  /** Whether the logs show exactly how the follower differs from the primary. */
  public static boolean isProven(DeltaSnapshot primary, DeltaSnapshot follower) {
    try {
      Backlog.of(primary, follower, TableLog::commitsSince);
      return true;
    } catch (Unproven unproven) {
      return false;
    }
  }

  /** Takes the primary's name off a follower that is about to stand on its own. */
  public void release() {
    Definition own = follower.definition();
    if (own.properties().containsKey(LayoutProperties.FOLLOWS)) {
      TableRewrite rewrite = owned.rewrite();
      rewrite.redefine(own.withoutProperty(LayoutProperties.FOLLOWS));
      rewrite.commitRearrangement(OPERATION);
    }
  }

  /**
   * Records that follower and primary hold the same rows, which the caller has verified. The commit
   * also sets a property, so Delta fails each write to the table that is in flight, as to a former
   * primary.
   */
  public void markEqual() {
    TableRewrite rewrite = owned.rewrite();
    rewrite.redefine(
        follower.definition().withProperties(Map.of(LayoutProperties.FOLLOWS, primary.sql())));
    Marker.record(rewrite, primary, follower);
    rewrite.commit(OPERATION);
  }

  /** Why the follower could not follow if the primary's schema became {@code changed}. */
  public Optional<String> objectionTo(StructType changed) {
    Definition now = primary.definition();
    Definition own =
        follower.definition().withProperties(LayoutProperties.lacking(primary, follower));
    Definition then = Lag.reflected(primary, follower).orElse(primary).definition();
    try {
      Definition evolved = SchemaMirror.evolved(own, then, now.withSchema(changed));
      checkKeysRemain(evolved);
      if (!LayoutProperties.isBuilt(follower)) {
        owned.rewrite().redefine(evolved);
      }
      return Optional.empty();
    } catch (Unproven unproven) {
      return Optional.of(unproven.why());
    }
  }

  /**
   * Throws if a column by which the follower is laid out would be dropped. {@link SchemaMirror}
   * checks sort and partition keys, but a definition does not hold clustering.
   */
  private void checkKeysRemain(Definition changed) throws Unproven {
    Set<String> remaining =
        Arrays.stream(changed.schema().fields())
            .map(Definition::physicalName)
            .collect(Collectors.toSet());
    for (Column key : DeclaredKeys.of(follower)) {
      if (follower.definition().mapsColumns()
          && !remaining.contains(follower.columns().physicalPath(key).get(0))) {
        throw new Unproven("it is laid out by column " + key);
      }
    }
  }

  /** Syncs the latest versions that {@code opened} gives, again if it loses a race. */
  public static Outcome run(Supplier<FollowerSync> opened, Rebuild rebuild) {
    return Outcome.retrying(
        () -> {
          FollowerSync sync = opened.get();
          return (sync.enableFeatures() ? opened.get() : sync).run(rebuild);
        });
  }

  private Outcome run(Rebuild rebuild) {
    try {
      Backlog backlog = Backlog.of(primary, follower, TableLog::commitsSince);
      return rebuild != Rebuild.NO && isDamaged() ? recopy() : catchUp(backlog);
    } catch (Unproven unproven) {
      if (rebuild != Rebuild.DISCARDING_COMMITS) {
        DirectCommits.checkNone(name, follower, primary);
      }
      // The primary was replaced. If nothing else has touched the follower, simply recopy it.
      boolean replaced =
          Marker.in(follower, primary).isEmpty()
              && Marker.predecessor(follower, primary)
                  .filter(then -> isProven(then, follower))
                  .isPresent();
      if (rebuild == Rebuild.NO && !replaced) {
        throw UserError.LAYOUT_NEEDS_REBUILD.of(
            "Layout %s can only be recopied whole, since %s. Call turnout.sync with rebuild => true.",
            name, unproven.why());
      }
      return recopy();
    }
  }

  /** Whether a follower's file is damaged. Reads all, as a corrupt one may have the right size. */
  private boolean isDamaged() {
    boolean damaged =
        new TableStorage(follower).damage().isPresent()
            || RowDigest.ifReadable(follower, "true").isEmpty();
    if (!damaged) {
      DamagedFollowers.forget(follower);
    }
    return damaged;
  }

  private Outcome catchUp(Backlog backlog) throws Unproven {
    if (backlog.commits().isEmpty()
        && follower.version() == backlog.marker().followerVersion() + 1) {
      return Outcome.NOTHING;
    }
    List<DataFile> gained = backlog.gained();
    List<DataFile> lost = backlog.lost();
    // When the change is as large as the table, a recopy costs no more than applying it.
    boolean large =
        !lost.isEmpty() && new ChangedRows(primary, gained, lost).bytes() >= primary.bytes();
    if (large && CostModel.of(primary.session()).gated()) {
      return recopy();
    }
    try {
      return applyChanges(backlog, gained, lost);
    } catch (Unproven unproven) {
      if (DataFile.totalBytes(gained) + DataFile.totalBytes(lost) >= primary.bytes()
          || backlog.commits().stream().anyMatch(Commit::restoresMetadata)) {
        return recopy();
      }
      throw unproven;
    }
  }

  private Outcome applyChanges(Backlog backlog, List<DataFile> gained, List<DataFile> lost)
      throws Unproven {
    TableRewrite rewrite = owned.rewrite();
    if (backlog.commits().stream().anyMatch(Commit::changesMetadata)) {
      rewrite.redefine(evolved(backlog));
    }
    if (lost.stream().anyMatch(file -> file.bytes() < 0)) {
      throw new Unproven("the primary's log does not describe the files that it removed");
    }
    try {
      checkMayCopy(gained);
      if (!lost.isEmpty()) {
        new RowPatch(primary, follower, rewrite).apply(new ChangedRows(primary, gained, lost));
      } else if (!gained.isEmpty()) {
        new SortedWriter(rewrite, follower)
            .writeRun(
                FileRows.of(primary, gained), DataFile.totalBytes(gained), SortedWriter.newRun());
      }
    } catch (Exception failure) {
      if (Throwables.getCausalChain(failure).stream()
          .anyMatch(FileNotFoundException.class::isInstance)) {
        throw new Unproven("files that hold the change have been vacuumed");
      }
      throw failure;
    }
    if (!RowCounts.agree(
            primary,
            follower,
            Stream.concat(rewrite.added().stream(), rewrite.withFewerRows().stream()).toList(),
            rewrite.removed())
        .orElseGet(backlog::isBySpark)) {
      throw new Unproven("its row count does not add up to the primary's");
    }
    return commit(
        rewrite,
        !lost.isEmpty()
            ? Outcome.Action.PATCHED
            : gained.isEmpty() ? Outcome.Action.MARKED : Outcome.Action.APPENDED);
  }

  private Definition evolved(Backlog backlog) throws Unproven {
    Definition now = primary.definition();
    Definition then =
        primary
            .log()
            .at(backlog.marker().primaryVersion())
            .orElseThrow(() -> new Unproven("the primary's log since the last sync has expired"))
            .definition();
    if (then.fingerprint() != now.fingerprint()
        && backlog.commits().stream().anyMatch(Commit::restoresMetadata)) {
      throw new Unproven("the primary was restored to other columns");
    }
    if (!physicalPartitions(then).equals(physicalPartitions(now))) {
      throw new Unproven("the primary is partitioned differently now");
    }
    Definition evolved = SchemaMirror.evolved(follower.definition(), then, now);
    checkKeysRemain(evolved);
    return evolved;
  }

  private static List<String> physicalPartitions(Definition table) {
    return table.partitionColumns().stream()
        .map(name -> Definition.physicalName(table.schema().apply(name)))
        .toList();
  }

  /** Replaces all of the follower's rows. */
  private Outcome recopy() {
    TableRewrite rewrite = owned.rewrite();
    Definition then = Lag.reflected(primary, follower).orElse(primary).definition();
    try {
      Definition replaced =
          SchemaMirror.replaced(follower.definition(), then, primary.definition());
      checkKeysRemain(replaced);
      rewrite.redefine(replaced);
    } catch (Unproven unproven) {
      throw UserError.UNSUPPORTED.of(
          "Layout %s cannot take the primary's columns, since %s. Remove it with turnout.remove_layout.",
          name, unproven.why());
    }
    List<DataFile> files = primary.log().liveFiles();
    checkMayCopy(files);
    rewrite.remove(follower.log().liveFiles());
    new SortedWriter(rewrite, follower)
        .writeRun(FileRows.of(primary, files), primary.bytes(), SortedWriter.BASE);
    return commit(rewrite, Outcome.Action.RECOPIED);
  }

  /** Refuses to make the follower a less protected copy of some of the primary's files. */
  private void checkMayCopy(List<DataFile> files) {
    if (files.isEmpty()) {
      return;
    }
    Folder folder = new TableStorage(follower).folder();
    if (LayoutProperties.isBuilt(follower) && follower.fileCount() == 0) {
      new Audience(folder, primary.hadoopConf()).confineTo(new TableStorage(primary).folder());
    }
    new CopyGuard(primary, new Audience(folder, primary.hadoopConf()), column -> true)
        .refused(Lists.transform(files, file -> SourceFile.of(file, primary)))
        .forEach(
            (file, reason) -> {
              throw UserError.UNSUPPORTED.of(
                  "Layout %s would be a less protected copy, since %s. Narrow the permissions of its folder if that is the cause, or else remove it with turnout.remove_layout and drop_data.",
                  name, reason.about(file));
            });
  }

  private Outcome commit(TableRewrite rewrite, Outcome.Action action) {
    Marker.record(rewrite, primary, follower);
    rewrite.commit(OPERATION);
    return Outcome.of(action, rewrite);
  }
}
