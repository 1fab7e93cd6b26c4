package dev.turnout.files;

import com.google.common.collect.Lists;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.TableVersion;
import dev.turnout.memory.Caches;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The cached file lists of each table's last few versions, which share most of their memory. */
final class RecentLists {
  private static final int MAX_VERSIONS = 16;

  record Listed(TableVersion version, FileList files) {}

  /** For each table, the list that was kept last comes first. */
  private static final Caches.Region<DeltaSnapshot.TableId, List<Listed>> TABLES =
      new Caches.Region<>(RecentLists::memoryBytes);

  private RecentLists() {}

  static Optional<FileList> find(TableVersion version) {
    return of(version.table()).stream()
        .filter(listed -> listed.version.equals(version))
        .map(Listed::files)
        .findFirst();
  }

  /** The list from which the fewest commits lead to a version. */
  static Optional<Listed> latestBefore(TableVersion version) {
    return of(version.table()).stream()
        .filter(listed -> listed.version.number() < version.number())
        .max(Comparator.comparingLong(listed -> listed.version.number()));
  }

  /** Keeps a list, and as many of the table's others as fit in {@code maxBytes} with it. */
  static synchronized void keep(TableVersion version, FileList files, long maxBytes) {
    List<Listed> recent = Lists.newArrayList(new Listed(version, files));
    of(version.table()).stream()
        .filter(listed -> listed.version.number() != version.number())
        .limit(MAX_VERSIONS - 1)
        .forEach(recent::add);
    while (recent.size() > 1 && memoryBytes(recent) > maxBytes) {
      recent.remove(recent.size() - 1);
    }
    TABLES.put(version.table(), List.copyOf(recent));
  }

  /** Replaces a cached list, unless a query has meanwhile loaded the version with more columns. */
  static synchronized void replace(
      TableVersion version, FileList old, FileList better, long maxBytes) {
    if (find(version).filter(old::equals).isPresent()) {
      keep(version, better, maxBytes);
    }
  }

  private static List<Listed> of(DeltaSnapshot.TableId table) {
    return TABLES.find(table).orElse(List.of());
  }

  private static long memoryBytes(List<Listed> recent) {
    return FileList.memoryBytes(Lists.transform(recent, Listed::files));
  }
}
