package dev.turnout.index;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import java.util.List;
import java.util.function.IntConsumer;
import org.apache.spark.sql.types.DataType;

/** The ordinary index: one entry for each row, in the order of its keys. */
record SortedKind() implements IndexKind {
  static final String NAME = "sorted";

  /** What other databases call this kind. It is never stored. */
  static final String OTHER_NAME = "btree";

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public List<IndexKey> keys(SortKeys text, DeltaSnapshot table) {
    return IndexKey.all(text, table);
  }

  @Override
  public EntryMaker entries(List<DataType> row, IntConsumer failed) {
    return rows -> rows;
  }

  @Override
  public boolean mirrorsRows() {
    return true;
  }
}
