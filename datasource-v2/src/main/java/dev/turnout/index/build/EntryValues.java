package dev.turnout.index.build;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.index.EntryMaker;
import dev.turnout.index.Index;
import dev.turnout.index.IndexKind;
import dev.turnout.read.RowOrigins;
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
 * What one index computes from each row of its table, and hands to {@link IndexKind#entries}.
 *
 * @param columns the table's columns that it reads, and last the row's origin
 * @param values over a row of those columns followed by its file's place
 */
public record EntryValues(StructType columns, List<Expression> values, IndexKind kind)
    implements Serializable {
  private static final String ORIGIN = "_turnout_origin";

  static EntryValues of(Index index, DeltaSnapshot table) {
    StructType read = columnsFor(List.of(index), table);
    Function<String, Expression> column =
        name -> new BoundReference(read.fieldIndex(name), read.apply(name).dataType(), true);
    List<Expression> values =
        Arrays.stream(index.held().fieldNames())
            .map(column)
            .collect(Collectors.toCollection(ArrayList::new));
    index
        .kind()
        .values(index.keys())
        .forEach(
            value ->
                values.add(
                    Exprs.replace(
                        value,
                        node -> node instanceof Attribute own ? column.apply(own.name()) : node)));
    values.add(new BoundReference(read.size(), DataTypes.IntegerType, false));
    // A file with more rows than an INT holds fails here, and stays uncovered.
    values.add(
        new Cast(
            new GetStructField(column.apply(ORIGIN), 0, Option.empty()),
            DataTypes.IntegerType,
            Option.empty(),
            EvalMode.ANSI()));
    return new EntryValues(read, values, index.kind());
  }

  /** Returns the columns that any of some indexes reads, and last the row's origin. */
  static StructType columnsFor(List<Index> indexes, DeltaSnapshot table) {
    return new StructType(
            Arrays.stream(table.schema().fields())
                .filter(field -> indexes.stream().anyMatch(index -> index.reads(field.name())))
                .toArray(StructField[]::new))
        .add(ORIGIN, new StructType().add(RowOrigins.POSITION, DataTypes.LongType));
  }

  /** {@code failed} is given the place of each file that can have no entries. */
  EntryMaker maker(IntConsumer failed) {
    return kind.entries(Lists.transform(values, Expression::dataType), failed);
  }

  UnsafeProjection compile() {
    UnsafeProjection projection = UnsafeProjection.create(Scalas.seq(values));
    projection.initialize(0);
    return projection;
  }

  /**
   * Computes the values of some rows of one file, each valid until the next. If a key throws, it
   * calls {@code failed} and ends.
   */
  static Iterator<InternalRow> computed(
      UnsafeProjection values, Iterator<InternalRow> rows, int place, Runnable failed) {
    JoinedRow row = new JoinedRow(null, new GenericInternalRow(new Object[] {place}));
    return new AbstractIterator<>() {
      @Override
      protected @Nullable InternalRow computeNext() {
        if (!rows.hasNext()) {
          return endOfData();
        }
        try {
          return values.apply(row.withLeft(rows.next()));
        } catch (Exception badValue) {
          failed.run();
          return endOfData();
        }
      }
    };
  }
}
