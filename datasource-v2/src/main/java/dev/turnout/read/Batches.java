package dev.turnout.read;

import dev.turnout.read.plan.FileSplit;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/** A sequence of batches. Each is valid until the next is asked for. */
interface Batches {
  /** Returns the next batch, which is not empty, or null at the end. */
  @Nullable ColumnarBatch next();

  /** The split that the last batch came from. */
  FileSplit source();
}
