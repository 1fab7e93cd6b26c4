package dev.turnout.files;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Column;
import dev.turnout.domain.KeyType;
import java.io.Serializable;
import java.util.List;

/**
 * A data column as the log's statistics know it. A renamed column stays equal, and one with a new
 * type does not.
 *
 * @param hasBounds false if its logged minimums and maximums cannot be believed
 * @param isDerived whether it is an expression, whose bounds are in a file's tags
 */
record StatsColumn(List<String> physicalPath, KeyType type, boolean hasBounds, boolean isDerived)
    implements Serializable {
  static StatsColumn of(Column column, DeltaSnapshot table) {
    return column.isDerived()
        ? new StatsColumn(column.path(), column.type(), true, true)
        : new StatsColumn(
            table.columns().physicalPath(column),
            column.type(),
            !table.columns().wasWidenedFromFloat(column),
            false);
  }
}
