package dev.turnout.delta;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.turnout.memory.Caches;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.delta.clustering.ClusteringMetadataDomain$;
import org.apache.spark.sql.delta.skipping.clustering.ClusteredTableUtils$;
import org.apache.spark.sql.delta.skipping.clustering.ClusteringColumn;
import scala.collection.immutable.Seq;

/** What only a table's earlier commits can tell: its ZORDER columns, and who wrote its files. */
public record History(
    List<ClusteringColumn> clustering, List<String> zOrder, Authorship authorship) {
  /** The most commits to look back over. */
  private static final int MAX_COMMITS = 1_000;

  private record Known(TableVersion version, History history) {}

  private static final Caches.Region<DeltaSnapshot.TableId, Known> CACHE =
      new Caches.Region<>(known -> known.version().memoryBytes());

  public static History of(DeltaSnapshot table) {
    Known known = CACHE.find(table.tableId()).orElse(null);
    if (known != null && known.version().equals(table.tableVersion())) {
      return known.history();
    }
    History history =
        Optional.ofNullable(known)
            .flatMap(
                k ->
                    table
                        .log()
                        .recentCommitsSince(k.version())
                        .map(commits -> k.history().after(commits, table)))
            .orElseGet(() -> load(table));
    CACHE.put(table.tableId(), new Known(table.tableVersion(), history));
    return history;
  }

  private static History load(DeltaSnapshot table) {
    TableLog log = table.log();
    List<CommitHeader> headers =
        log.headers(log.entriesFrom(Math.max(0, table.version() - MAX_COMMITS)));
    return new History(
        clusteringOf(table),
        zOrderAfter(List.of(), headers),
        Authorship.of(headers, headers.size() == table.version() + 1));
  }

  private History after(List<Commit> commits, DeltaSnapshot table) {
    List<CommitHeader> headers = Lists.transform(commits, commit -> commit.header);
    return new History(
        commits.stream().anyMatch(Commit::changesClustering) ? clusteringOf(table) : clustering,
        zOrderAfter(zOrder, headers),
        authorship.after(headers));
  }

  private static List<String> zOrderAfter(List<String> before, List<CommitHeader> headers) {
    return Streams.findLast(headers.stream().flatMap(header -> header.zOrder().stream()))
        .orElse(before);
  }

  private static List<ClusteringColumn> clusteringOf(DeltaSnapshot table) {
    if (!ClusteredTableUtils$.MODULE$.isSupported(table.snapshot.protocol())) {
      return List.of();
    }
    ClusteringMetadataDomain$ clustering = ClusteringMetadataDomain$.MODULE$;
    return table.log().domains().stream()
        .filter(clustering::isSameDomain)
        .map(clustering::fromJsonConfiguration)
        .flatMap(domain -> Scalas.<Seq<String>>list(domain.clusteringColumns()).stream())
        .map(ClusteringColumn::new)
        .toList();
  }
}
