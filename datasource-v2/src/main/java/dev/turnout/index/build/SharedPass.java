package dev.turnout.index.build;

import com.google.common.math.LongMath;
import dev.turnout.index.EntryMaker;
import dev.turnout.read.SplitReader;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.support.Cancellation;
import java.io.IOException;
import java.io.Serializable;
import java.math.RoundingMode;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A task that reads some files once, and from their rows sorts and writes a whole run for each of
 * several indexes.
 *
 * @param columns what the plan reads: each output's columns are among them
 * @param dropsFailures whether an output that fails is only left out of the result
 */
record SharedPass(
    ReadPlan plan,
    StructType columns,
    List<Entries.Input> inputs,
    List<Output> outputs,
    boolean dropsFailures)
    implements Serializable {
  private static final Logger LOG = LoggerFactory.getLogger(SharedPass.class);

  /**
   * One index's run, to be written in at least {@code parts} parts of at most {@code partRows}
   * entries.
   */
  record Output(EntryValues values, PartWriter writer, int parts, long partRows, URI folder)
      implements Serializable {}

  /** What was written to an output's folder, and the places of the files in which a key threw. */
  record Result(URI folder, List<PartWriter.Written> parts, Set<Integer> failed)
      implements Serializable {}

  private interface Step {
    void apply(Sink sink) throws IOException;
  }

  List<Result> run() throws IOException {
    List<Sink> sinks = new ArrayList<>();
    for (Output output : outputs) {
      sinks.add(new Sink(output));
    }
    for (Entries.Input input : inputs) {
      try (SplitReader reader = SplitReader.open(plan, input.split())) {
        for (ColumnarBatch next = reader.next(); next != null; next = reader.next()) {
          ColumnarBatch batch = next;
          forEach(sinks, sink -> sink.add(batch, input.place()));
        }
      }
      forEach(sinks, sink -> sink.sorter.add(sink.maker.endFile()));
    }
    List<Result> results = new ArrayList<>();
    forEach(sinks, sink -> results.add(sink.write()));
    return results;
  }

  /** Applies a step to each sink, and removes those that fail. */
  private void forEach(List<Sink> sinks, Step step) throws IOException {
    for (Iterator<Sink> each = sinks.iterator(); each.hasNext(); ) {
      TaskContext.get().killTaskIfInterrupted();
      Sink sink = each.next();
      try {
        step.apply(sink);
      } catch (Exception failure) {
        Cancellation.passOn(failure);
        if (!dropsFailures) {
          throw failure;
        }
        LOG.info("Cannot write the run {} in a shared pass.", sink.output.folder, failure);
        sink.sorter.discard();
        each.remove();
      }
    }
  }

  /** The entries of one output, as they gather. */
  private final class Sink {
    final Output output;
    final EntrySorter sorter;
    final EntryMaker maker;
    private final int[] ordinals;
    private final UnsafeProjection values;
    private final Set<Integer> failed = new HashSet<>();

    Sink(Output output) throws IOException {
      this.output = output;
      sorter = new EntrySorter(output.writer, outputs.size());
      ordinals =
          Arrays.stream(output.values.columns().fieldNames())
              .mapToInt(columns::fieldIndex)
              .toArray();
      values = output.values.compile();
      maker = output.values.maker(failed::add);
    }

    void add(ColumnarBatch batch, int place) throws IOException {
      if (!failed.contains(place)) {
        // Each index sees only its own columns, so like indexes share their generated code.
        ColumnarBatch own =
            new ColumnarBatch(
                Arrays.stream(ordinals).mapToObj(batch::column).toArray(ColumnVector[]::new),
                batch.numRows());
        Iterator<InternalRow> rows =
            EntryValues.computed(values, own.rowIterator(), place, () -> failed.add(place));
        sorter.add(maker.add(rows));
      }
    }

    Result write() throws IOException {
      long size = sorter.size();
      long parts =
          Math.max(output.parts, LongMath.divide(size, output.partRows, RoundingMode.CEILING));
      int partRows = (int) LongMath.divide(size, parts, RoundingMode.CEILING);
      List<PartWriter.Written> written =
          output.writer.writeParts(
              sorter.sorted(), partRows, new Path(output.folder), plan.hadoopConf());
      return new Result(output.folder, written, failed);
    }
  }
}
