package dev.turnout.delta;

import com.google.common.collect.Streams;
import dev.turnout.memory.Caches;
import dev.turnout.support.Scalas;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.DomainMetadata;
import org.apache.spark.sql.delta.actions.SetTransaction;

/**
 * What a version's checksum would say, for a table whose writer left out the checksum or a part.
 *
 * @param transactions each application's last, even if it has expired
 */
record LogSummary(
    long files, long bytes, List<DomainMetadata> domains, List<SetTransaction> transactions) {
  private record Known(TableVersion version, LogSummary summary) {}

  private static final Caches.Region<List<Object>, Known> CACHE =
      new Caches.Region<>(known -> known.version.memoryBytes() + known.summary.memoryBytes());

  /** Reads a small log on the driver. A large one takes Delta's state reconstruction. */
  static LogSummary of(DeltaSnapshot table) {
    // A few versions are kept, so that readers of neighbouring ones do not evict each other's.
    List<Object> slot = List.of(table.tableId(), table.version() % 16);
    return CACHE
        .find(slot)
        .filter(known -> known.version.equals(table.tableVersion()))
        .orElseGet(() -> CACHE.put(slot, new Known(table.tableVersion(), load(table))))
        .summary;
  }

  private static LogSummary load(DeltaSnapshot table) {
    return DriverLog.read(table, LogSummary::replay).orElseGet(() -> fromJob(table.snapshot));
  }

  private static LogSummary replay(DriverLog log) {
    LongSummaryStatistics sizes =
        Streams.stream(log.liveFiles()).mapToLong(DataFile::bytes).summaryStatistics();
    Map<String, DomainMetadata> domains = new HashMap<>();
    Map<String, SetTransaction> transactions = new HashMap<>();
    for (Action action : log.domainsAndTransactions().toList()) {
      if (action instanceof DomainMetadata domain) {
        domains.put(domain.domain(), domain);
      } else if (action instanceof SetTransaction transaction) {
        transactions.put(transaction.appId(), transaction);
      }
    }
    return new LogSummary(
        sizes.getCount(),
        sizes.getSum(),
        domains.values().stream().filter(domain -> !domain.removed()).toList(),
        List.copyOf(transactions.values()));
  }

  private static LogSummary fromJob(Snapshot snapshot) {
    return new LogSummary(
        snapshot.numOfFiles(),
        snapshot.sizeInBytes(),
        Scalas.list(snapshot.domainMetadata()),
        Scalas.list(snapshot.setTransactions()));
  }

  private long memoryBytes() {
    return 200L * transactions.size()
        + domains.stream().mapToLong(domain -> 200L + domain.configuration().length()).sum();
  }
}
