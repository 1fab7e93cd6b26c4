package dev.turnout.proxy.sync;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;

/** A file's rows as Turnout's reader gives them. Unlike Delta's, it seeks by key or position. */
final class StoredRows {
  private StoredRows() {}

  /** Whether Turnout's reader gives the same rows as Delta's scan, which pads CHAR columns. */
  static boolean suit(DeltaSnapshot table) {
    return table.unknownFeature().isEmpty()
        && table.conf().parquetVectorizedReaderEnabled()
        && !CharVarcharUtils.getRawSchema(table.schema())
            .existsRecursively(org.apache.spark.sql.types.CharType.class::isInstance);
  }

  /** The live rows of one file. */
  static FileSplit split(ReadPlan plan, TableFiles files, int file) {
    return FileSplit.of(plan, files, file, files.deletedRows(file));
  }
}
