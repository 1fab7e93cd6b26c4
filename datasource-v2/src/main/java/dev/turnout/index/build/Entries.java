package dev.turnout.index.build;

import com.google.common.collect.Iterators;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import dev.turnout.index.EntryMaker;
import dev.turnout.index.Index;
import dev.turnout.read.SplitRows;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;

/** Reads a table's files as one index's entries, on executors. */
public record Entries(ReadPlan plan, EntryValues values) implements Serializable {
  /** A file of the table, and its place in the run. */
  public record Input(FileSplit split, int place) implements Serializable {}

  public static Entries of(Index index, DeltaSnapshot table) {

    EntryValues values = EntryValues.of(index, table);
    return new Entries(ReadPlan.of(table, values.columns(), List.of()), values);
  }

  /**
   * Returns a file as an input. With {@code live}, the rows under its deletion vector are skipped.
   */
  public Input input(TableFiles files, int file, int place, boolean live) {
    return new Input(FileSplit.of(plan, files, file, live ? files.deletedRows(file) : null), place);
  }

  /**
   * Reads the inputs' entries, each valid until the next. {@code failed} is given the place of each
   * file in which computing a key throws.
   */
  public Iterator<InternalRow> read(Iterator<Input> inputs, IntConsumer failed) {
    UnsafeProjection compiled = values.compile();
    EntryMaker maker = values.maker(failed);
    return Iterators.concat(
        Iterators.transform(
            inputs,
            input -> {
              List<Supplier<Iterator<InternalRow>>> steps =
                  List.of(() -> maker.add(read(input, compiled, failed)), maker::endFile);
              return Iterators.concat(Iterators.transform(steps.iterator(), Supplier::get));
            }));
  }

  private Iterator<InternalRow> read(Input input, UnsafeProjection compiled, IntConsumer failed) {
    SplitRows rows = new SplitRows(plan, input.split());
    return EntryValues.computed(
        compiled,
        rows,
        input.place(),
        () -> {
          failed.accept(input.place());
          rows.close();
        });
  }
}
