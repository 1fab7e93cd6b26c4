package dev.turnout.sync;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import dev.turnout.read.FileSplit;
import dev.turnout.read.ReadPlan;
import dev.turnout.read.SplitReader;
import dev.turnout.support.Scalas;
import java.util.Iterator;
import org.apache.commons.io.IOUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** Reads a few rows of a file by key or by position, which Delta's scan cannot. */
final class StoredRows {
  private StoredRows() {}

  /** Whether they are the rows that Delta's scan gives. It pads CHAR columns. */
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

  /** Inside a task. Each row is valid until the next. */
  static Iterator<InternalRow> read(ReadPlan plan, FileSplit split) {
    return Iterators.concat(new Batches(Scalas.io(() -> SplitReader.open(plan, split))));
  }

  private static final class Batches extends AbstractIterator<Iterator<InternalRow>> {
    private @Nullable SplitReader reader;

    Batches(SplitReader reader) {
      this.reader = reader;
      TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> close());
    }

    @Override
    protected @Nullable Iterator<InternalRow> computeNext() {
      TaskContext.get().killTaskIfInterrupted();
      ColumnarBatch next = reader == null ? null : Scalas.io(reader::next);
      if (next == null) {
        close();
        return endOfData();
      }
      return next.rowIterator();
    }

    private void close() {
      IOUtils.closeQuietly(reader);
      reader = null;
    }
  }
}
