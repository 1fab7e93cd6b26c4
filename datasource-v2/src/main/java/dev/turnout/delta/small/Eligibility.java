package dev.turnout.delta.small;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.delta.DeltaConfigs;
import org.apache.spark.sql.delta.NoOpTransactionExecutionObserver$;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.TransactionExecutionObserver$;
import org.apache.spark.sql.delta.sources.DeltaSQLConf;

/** The tables and sessions whose small writes the twin tests compare with Delta's own. */
public final class Eligibility {
  private static final Set<String> FEATURES =
      Set.of(
          "allowColumnDefaults",
          "appendOnly",
          "catalogManaged",
          "changeDataFeed",
          "checkConstraints",
          "clustering",
          "columnMapping",
          "deletionVectors",
          "domainMetadata",
          "generatedColumns",
          "identityColumns",
          "inCommitTimestamp",
          "invariants",
          "rowTracking",
          "timestampNtz",
          "typeWidening",
          "v2Checkpoint",
          "vacuumProtocolCheck");

  private Eligibility() {}

  /** Returns why only Delta's own steps may write a version of a table, or empty if not so. */
  public static Optional<String> objection(DeltaSnapshot table) {
    if (table.snapshot.getClass() != Snapshot.class
        || !NoOpTransactionExecutionObserver$.MODULE$.equals(
            TransactionExecutionObserver$.MODULE$.getObserver())) {
      return Optional.of("another extension has changed Delta's transactions");
    }
    if (!(Boolean) table.conf().getConf(DeltaSQLConf.DELETION_VECTORS_USE_METADATA_ROW_INDEX())) {
      return Optional.of("the session keeps Delta from reading row indexes");
    }
    if ((Boolean) DeltaConfigs.IS_APPEND_ONLY().fromMetaData(table.snapshot.metadata())) {
      return Optional.of("the table is append-only");
    }
    return Scalas.<String>list(table.snapshot.protocol().readerAndWriterFeatureNames()).stream()
        .filter(feature -> !FEATURES.contains(feature))
        .findAny()
        .map(feature -> "it uses the table feature " + feature);
  }
}
