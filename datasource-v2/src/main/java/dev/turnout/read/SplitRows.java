package dev.turnout.read;

import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.support.Scalas;
import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.commons.io.IOUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * A split's rows, for a task that is no scan. Each is valid until the next is asked for. The file
 * is closed after the last row, or else with the task.
 */
public final class SplitRows implements Iterator<InternalRow> {
  private @Nullable SplitReader reader;
  private Iterator<InternalRow> batch = Collections.emptyIterator();

  public SplitRows(ReadPlan plan, FileSplit split) {
    reader = Scalas.io(() -> SplitReader.open(plan, split));
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> close());
  }

  @Override
  public boolean hasNext() {
    while (!batch.hasNext() && reader != null) {
      TaskContext.get().killTaskIfInterrupted();
      ColumnarBatch next = Scalas.io(reader::next);
      if (next == null) {
        close();
      } else {
        batch = next.rowIterator();
      }
    }
    return batch.hasNext();
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return batch.next();
  }

  /**
   * Closes the file and drops its buffers, which the task's listener would otherwise keep alive.
   */
  public void close() {
    IOUtils.closeQuietly(reader);
    reader = null;
    batch = Collections.emptyIterator();
  }
}
