package dev.turnout.delta;

import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.delta.catalog.DeltaTableV2;

/** Reaches a table's storage as Delta does. This class must load with any Delta, or with none. */
public final class TableCredentials {
  private TableCredentials() {}

  /**
   * The settings with which Delta opens a table. They hold what the statement or the catalog gave,
   * which the table's properties leave out.
   */
  public static Optional<Configuration> of(Table table) {
    try {
      return table instanceof DeltaTableV2 delta
          ? Optional.of(delta.deltaLog().newDeltaHadoopConf())
          : Optional.empty();
    } catch (LinkageError unknownDelta) {
      return Optional.empty();
    }
  }
}
