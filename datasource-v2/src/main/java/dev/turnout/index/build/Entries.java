package dev.turnout.index.build;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.IndexKey;
import dev.turnout.index.IndexKind;
import dev.turnout.read.RowOrigins;
import dev.turnout.read.SplitRows;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Reads a table's files as an index's entries, on executors.
 *
 * @param values an entry's columns, over a row of the plan followed by its file's place
 */
public record Entries(ReadPlan plan, List<Expression> values, IndexKind kind)
    implements Serializable {
  private static final String ORIGIN = "_turnout_origin";

  /** A file of the table, and its place in the run. */
  public record Input(FileSplit split, int place) implements Serializable {}

  public static Entries of(Index index, DeltaSnapshot table) {

    StructType origin = new StructType().add(RowOrigins.POSITION, DataTypes.LongType);
    StructType read =
        new StructType(
                Arrays.stream(table.schema().fields())
                    .filter(field -> index.reads(field.name()))
                    .toArray(StructField[]::new))
            .add(ORIGIN, origin);
    Function<String, Expression> column =
        name -> new BoundReference(read.fieldIndex(name), read.apply(name).dataType(), true);
    List<Expression> values =
        Arrays.stream(index.held().fieldNames())
            .map(column)
            .collect(Collectors.toCollection(ArrayList::new));
    index.keys().stream()
        .filter(IndexKey::isHidden)
        .forEach(
            key ->
                values.add(
                    Exprs.replace(
                        key.value(),
                        node -> node instanceof Attribute own ? column.apply(own.name()) : node)));
    values.add(new BoundReference(read.size(), DataTypes.IntegerType, false));
    // A file with more rows than an INT holds fails here, and stays uncovered.
    values.add(
        new Cast(
            new GetStructField(column.apply(ORIGIN), 0, Option.empty()),
            DataTypes.IntegerType,
            Option.empty(),
            EvalMode.ANSI()));
    return new Entries(ReadPlan.of(table, read, List.of()), values, index.kind());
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
    UnsafeProjection entry = UnsafeProjection.create(Scalas.seq(values));
    entry.initialize(0);
    return kind.entries(
        Iterators.concat(Iterators.transform(inputs, input -> read(input, entry, failed))));
  }

  private Iterator<InternalRow> read(Input input, UnsafeProjection entry, IntConsumer failed) {
    SplitRows rows = new SplitRows(plan, input.split());
    JoinedRow row = new JoinedRow(null, new GenericInternalRow(new Object[] {input.place()}));
    return new AbstractIterator<>() {
      @Override
      protected @Nullable InternalRow computeNext() {
        if (!rows.hasNext()) {
          return endOfData();
        }
        try {
          return entry.apply(row.withLeft(rows.next()));
        } catch (Exception badValue) {
          failed.accept(input.place());
          rows.close();
          return endOfData();
        }
      }
    };
  }
}
