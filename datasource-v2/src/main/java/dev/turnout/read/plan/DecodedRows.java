package dev.turnout.read.plan;

import org.apache.spark.sql.vectorized.ColumnVector;

/** The batch that a reader has just decoded. */
public interface DecodedRows {
  int size();

  /** A top-level column, by its logical name. */
  ColumnVector column(String name);

  /** For each row of the batch, its position in its file. */
  long[] positions();

  /** Returns a token for the batch's row group. Batches of one row group share dictionaries. */
  Object rowGroup();
}
