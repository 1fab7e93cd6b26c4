package dev.turnout.index.upkeep;

import com.google.common.base.Suppliers;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.protection.CopyGuard;
import dev.turnout.protection.SourceFile;
import dev.turnout.support.BitSets;
import dev.turnout.support.Parallel;
import java.net.URI;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** Finds the files of a table that an index may not hold entries of. */
final class CopyableFiles {
  private final TableFiles files;
  private final Supplier<CopyGuard> guard;

  /** The check of every column. A file that passes it needs no check of fewer. */
  private final @Nullable CopyableFiles wider;

  private final BitSet passed = new BitSet();
  private @Nullable String firstReason;

  /** {@code columns} tells by its logical name whether the index reads a top-level column. */
  CopyableFiles(
      IndexFolder folder,
      IndexDefinition index,
      TableFiles files,
      java.util.function.Predicate<String> columns) {
    this(folder, index, files, columns, null);
  }

  private CopyableFiles(
      IndexFolder folder,
      IndexDefinition index,
      TableFiles files,
      java.util.function.Predicate<String> columns,
      @Nullable CopyableFiles wider) {
    this.wider = wider;
    this.files = files;
    this.guard =
        Suppliers.memoize(() -> new CopyGuard(files.table(), folder.audienceOf(index), columns));
  }

  /** Returns the check for an index that copies to the same folder, and reads no other columns. */
  CopyableFiles narrowedTo(IndexFolder folder, Index index) {
    return new CopyableFiles(folder, index.definition(), files, index::reads, this);
  }

  /** Returns the files of {@code among} that must not be copied. One that may is checked once. */
  BitSet refused(BitSet among) {
    BitSet doubtful = BitSets.minus(among, passed);
    BitSet refused = byFooters(wider == null ? doubtful : wider.refused(doubtful));
    passed.or(BitSets.minus(among, refused));
    return refused;
  }

  private BitSet byFooters(BitSet among) {
    BitSet elsewhere = TableFiles.select(among, this::isInAnotherStore);
    elsewhere.stream()
        .limit(1)
        .forEach(file -> note("the file " + files.path(file) + " lies in another store"));
    List<SourceFile> rest = sources(BitSets.minus(among, elsewhere));
    Map<SourceFile, CopyGuard.Reason> refused =
        rest.isEmpty() ? Map.of() : guard.get().refused(rest);
    refused.entrySet().stream().limit(1).forEach(own -> note(own.getValue().about(own.getKey())));
    return TableFiles.select(
        among, file -> elsewhere.get(file) || refused.containsKey(SourceFile.of(files, file)));
  }

  /** Returns the already copied files of {@code among} whose permissions have been narrowed. */
  BitSet restricted(BitSet among) {
    Set<SourceFile> found =
        among.isEmpty() ? Set.of() : Set.copyOf(guard.get().restricted(sources(among)));
    return TableFiles.select(among, file -> found.contains(SourceFile.of(files, file)));
  }

  /** Returns the files of a shallow clone that a VACUUM of its source has deleted. */
  BitSet vanished(BitSet among) {
    Configuration conf = files.table().hadoopConf();
    BitSet vanished = new BitSet();
    Parallel.filter(
            among.stream().filter(files::isBorrowed).boxed().toList(),
            file -> !files.path(file).getFileSystem(conf).exists(files.path(file)))
        .forEach(vanished::set);
    return vanished;
  }

  /** Why the first file that {@link #refused} found must not be copied. */
  Optional<String> reason() {
    return Optional.ofNullable(firstReason);
  }

  private void note(String reason) {
    firstReason = Objects.requireNonNullElse(firstReason, reason);
  }

  /**
   * Whether a file lies in another bucket or cluster, whose readers cannot be compared with the
   * table's.
   */
  private boolean isInAnotherStore(int file) {
    URI own = files.table().location().toUri();
    return files.isBorrowed(file)
        && !Objects.equals(files.path(file).toUri().getAuthority(), own.getAuthority());
  }

  private List<SourceFile> sources(BitSet some) {
    return some.stream().mapToObj(file -> SourceFile.of(files, file)).toList();
  }
}
