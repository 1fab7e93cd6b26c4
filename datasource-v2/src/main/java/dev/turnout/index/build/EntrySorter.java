package dev.turnout.index.build;

import com.google.common.base.Suppliers;
import dev.turnout.domain.Column;
import dev.turnout.index.Index;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SortPrefix;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SortPrefixUtils;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter.PrefixComputer.Prefix;
import org.apache.spark.sql.types.StructType;
import scala.jdk.javaapi.CollectionConverters;

/** Sorts entries inside a task by their keys, file and position, and spills as Spark's sorts do. */
public final class EntrySorter {
  private static final long MIN_PAGE_BYTES = 1 << 20;

  private final UnsafeExternalRowSorter sorter;
  private final Supplier<UnsafeProjection> toUnsafe;
  private long size;

  /** {@code sorters} is how many the task fills at once. They share the size of Spark's page. */
  public EntrySorter(PartWriter writer, int sorters) throws IOException {
    StructType schema = writer.schema();
    List<SortOrder> order =
        Stream.concat(
                writer.keys().stream().map(Column::root),
                Stream.of(Index.FILE.name(), Index.POSITION.name()))
            .map(
                name ->
                    new SortOrder(
                        new BoundReference(
                            schema.fieldIndex(name), schema.apply(name).dataType(), true),
                        Ascending$.MODULE$,
                        NullsFirst$.MODULE$,
                        Scalas.seqOf()))
            .toList();
    long page = SparkEnv.get().memoryManager().pageSizeBytes();
    sorter =
        UnsafeExternalRowSorter.create(
            schema,
            RowOrdering.create(Scalas.seq(order), Scalas.seqOf()),
            SortPrefixUtils.getPrefixComparator(order.get(0)),
            prefixesOf(order.get(0)),
            Math.max(Math.min(page, MIN_PAGE_BYTES), page / sorters),
            false);
    toUnsafe = Suppliers.memoize(() -> UnsafeProjection.create(schema));
  }

  private static UnsafeExternalRowSorter.PrefixComputer prefixesOf(SortOrder key) {
    SortPrefix expression = new SortPrefix(key);
    UnsafeProjection projection = UnsafeProjection.create(Scalas.<Expression>seqOf(expression));
    return new UnsafeExternalRowSorter.PrefixComputer() {
      private final Prefix prefix = new Prefix();

      @Override
      public Prefix computePrefix(InternalRow entry) {
        UnsafeRow value = projection.apply(entry);
        prefix.isNull = value.isNullAt(0);
        prefix.value = prefix.isNull ? expression.nullValue() : value.getLong(0);
        return prefix;
      }
    };
  }

  public void add(Iterator<InternalRow> entries) throws IOException {
    while (entries.hasNext()) {
      InternalRow entry = entries.next();
      sorter.insertRow(entry instanceof UnsafeRow own ? own : toUnsafe.get().apply(entry));
      size++;
    }
  }

  long size() {
    return size;
  }

  /** Returns the entries in order, each valid until the next. */
  public Iterator<InternalRow> sorted() throws IOException {
    return CollectionConverters.asJava(sorter.sort());
  }

  /** Frees the memory of entries that will not be read. */
  void discard() {
    sorter.cleanupResources();
  }
}
