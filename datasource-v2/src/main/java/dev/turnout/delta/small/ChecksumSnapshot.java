package dev.turnout.delta.small;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.FileActions;
import dev.turnout.support.Scalas;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.SnapshotState;
import org.apache.spark.sql.delta.VersionChecksum;
import org.apache.spark.sql.delta.actions.DomainMetadata;
import org.apache.spark.sql.delta.actions.SetTransaction;
import org.apache.spark.sql.delta.actions.SingleAction;
import scala.collection.immutable.Seq;

/**
 * Stands in for a snapshot in a transaction, and answers from the checksum what Delta would
 * reconstruct the state for: totals, applications' transactions and metadata domains. Whatever
 * needs the state gets the original's, which the log caches and frees.
 */
final class ChecksumSnapshot extends Snapshot {
  private final DeltaSnapshot table;
  private final Snapshot original;

  private ChecksumSnapshot(DeltaSnapshot table, Snapshot original) {
    super(
        original.path(),
        original.version(),
        original.logSegment(),
        original.deltaLog(),
        original.checksumOpt());
    this.table = table;
    this.original = original;
  }

  static Snapshot standingInFor(DeltaSnapshot table) {
    return table.snapshot.checksumOpt().isDefined()
        ? new ChecksumSnapshot(table, table.snapshot)
        : table.snapshot;
  }

  /** Returns the checksum if it is this log's, unless Delta has the state at hand anyway. */
  private Optional<VersionChecksum> checksum() {
    return Scalas.optional(checksumOpt())
        .filter(
            sum -> !original.stateReconstructionTriggered() && FileActions.of(table).isPresent());
  }

  @Override
  public long numOfFiles() {
    return checksum().map(VersionChecksum::numFiles).orElseGet(original::numOfFiles);
  }

  @Override
  public long sizeInBytes() {
    return checksum().map(VersionChecksum::tableSizeBytes).orElseGet(original::sizeInBytes);
  }

  @Override
  public Seq<SetTransaction> setTransactions() {
    return checksum()
        .filter(sum -> minSetTransactionRetentionTimestamp().isEmpty())
        .flatMap(sum -> Scalas.optional(sum.setTransactions()))
        .orElseGet(original::setTransactions);
  }

  @Override
  public Seq<DomainMetadata> domainMetadata() {
    return checksum()
        .flatMap(sum -> Scalas.optional(sum.domainMetadata()))
        .orElseGet(original::domainMetadata);
  }

  @Override
  public Snapshot snapshotToScan() {
    return original;
  }

  @Override
  public SnapshotState computedState() {
    return original.computedState();
  }

  @Override
  public VersionChecksum computeChecksum() {
    return original.computeChecksum();
  }

  @Override
  public Dataset<Row> stateDF() {
    return original.stateDF();
  }

  @Override
  public Dataset<SingleAction> stateDS() {
    return original.stateDS();
  }

  @Override
  public Dataset<Row> withStatsInternal() {
    return original.withStatsInternal();
  }
}
