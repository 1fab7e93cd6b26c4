package dev.turnout.delta;

import dev.turnout.catalyst.Internals;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.DummySnapshot;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.actions.DeletionVectorDescriptor;

/** The calls whose parameters differ between Deltas. Loading this class checks that each fits. */
public final class DeltaCalls {
  static final Internals.Call NEW_ADD_FILE =
      Internals.constructor(
          AddFile.class,
          "path",
          "partitionValues",
          "size",
          "modificationTime",
          "dataChange",
          "stats",
          "tags",
          "deletionVector",
          "baseRowId",
          "defaultRowCommitVersion",
          "clusteringProvider");

  static final Internals.Call NEW_DELETION_VECTOR =
      Internals.constructor(
          DeletionVectorDescriptor.class,
          "storageType",
          "pathOrInlineDv",
          "offset",
          "sizeInBytes",
          "cardinality");
  public static final Internals.Call NEW_DUMMY_SNAPSHOT =
      Internals.constructor(DummySnapshot.class, "logPath", "deltaLog", "metadata", "protocolOpt");

  static final Internals.Call GET_CHANGE_LOG_FILES =
      Internals.method(
          DeltaLog.class,
          "getChangeLogFiles",
          "startVersion",
          "endVersion",
          "catalogTableOpt?",
          "failOnDataLoss");

  static final Internals.Call GET_SNAPSHOT_AT =
      Internals.method(
          DeltaLog.class,
          "getSnapshotAt",
          "version",
          "catalogTableOpt",
          "enforceTimeTravelWithinDeletedFileRetention?");

  private DeltaCalls() {}

  public static void check() {}
}
