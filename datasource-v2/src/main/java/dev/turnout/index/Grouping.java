package dev.turnout.index;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import com.google.common.collect.PeekingIterator;
import com.google.common.collect.Streams;
import dev.turnout.partials.Accumulator;
import dev.turnout.partials.Partial;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter.PrefixComputer.Prefix;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators;
import org.jspecify.annotations.Nullable;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Makes a summary's entries: one for each group of each file. Groups are held in a hash table until
 * that is full. The rows of further groups go to a sort that can spill, and are totalled from
 * there.
 */
final class Grouping implements EntryMaker {
  private static final long MAX_HELD_BYTES = 16 << 20;
  private static final long PAGE_BYTES = 1 << 20;

  /** What an entry has in place of a row's position. */
  private static final int NO_POSITION = -1;

  private final StructType row;
  private final StructType keys;
  private final List<Supplier<Accumulator>> makers = new ArrayList<>();
  private final IntConsumer failed;
  private final UnsafeProjection toEntry;
  private final long groupBytes;
  private Map<UnsafeRow, Accumulator[]> held = new HashMap<>();
  private long heldBytes;
  private @Nullable UnsafeExternalRowSorter others;
  private int place;

  /**
   * @param types those of a row: a struct of its keys, each partial's operands, its file's place
   *     and its position
   * @param failed is given the place of each file whose totals cannot be computed
   */
  Grouping(List<DataType> types, List<Partial> partials, IntConsumer failed) {
    this.failed = failed;
    row =
        new StructType(
            types.stream()
                .map(type -> DataTypes.createStructField("value", type, true))
                .toArray(StructField[]::new));
    keys = (StructType) types.get(0);
    int column = 1;
    for (Partial partial : partials) {
      makers.add(Accumulator.of(partial, column));
      column += partial.operands().size();
    }
    groupBytes =
        partials.stream()
            .map(Partial::sketch)
            .mapToLong(sketch -> sketch == null ? 64 : sketch.maxBytes())
            .sum();
    toEntry =
        UnsafeProjection.create(
            Streams.concat(
                    Arrays.stream(keys.fields()).map(StructField::dataType),
                    partials.stream().map(Partial::type),
                    Stream.of(Index.FILE.dataType(), Index.POSITION.dataType()))
                .toArray(DataType[]::new));
  }

  @Override
  public Iterator<InternalRow> add(Iterator<InternalRow> rows) {
    while (rows.hasNext()) {
      UnsafeRow next = (UnsafeRow) rows.next();
      place = next.getInt(row.size() - 2);
      UnsafeRow key = keyOf(next);
      Accumulator[] group = held.get(key);
      if (group == null && heldBytes > MAX_HELD_BYTES) {
        setAside(next);
        continue;
      }
      if (group == null) {
        group = newGroup();
        held.put(key.copy(), group);
        heldBytes += groupBytes + 2L * next.getSizeInBytes();
      }
      if (!addTo(group, next)) {
        // The file is closed when its rows run out.
        Iterators.advance(rows, Integer.MAX_VALUE);
      }
    }
    return Collections.emptyIterator();
  }

  private UnsafeRow keyOf(InternalRow values) {
    return (UnsafeRow) values.getStruct(0, keys.size());
  }

  private Accumulator[] newGroup() {
    return makers.stream().map(Supplier::get).toArray(Accumulator[]::new);
  }

  private boolean addTo(Accumulator[] group, InternalRow values) {
    try {
      for (Accumulator total : group) {
        total.add(values);
      }
      return true;
    } catch (Exception badValue) {
      failed.accept(place);
      return false;
    }
  }

  private void setAside(UnsafeRow values) {
    try {
      if (others == null) {
        others = newSorter();
      }
      others.insertRow(values);
    } catch (IOException failure) {
      throw Scalas.unchecked(failure);
    }
  }

  /** Sorts by the keys' hash first, which is quicker and brings a group's rows together as well. */
  private UnsafeExternalRowSorter newSorter() throws IOException {
    return UnsafeExternalRowSorter.create(
        row,
        RowOrdering.createNaturalAscendingOrdering(Scalas.seqOf(keys)),
        PrefixComparators.LONG,
        new UnsafeExternalRowSorter.PrefixComputer() {
          private final Prefix prefix = new Prefix();

          @Override
          public Prefix computePrefix(InternalRow values) {
            prefix.value = keyOf(values).hashCode();
            return prefix;
          }
        },
        Math.min(PAGE_BYTES, SparkEnv.get().memoryManager().pageSizeBytes()),
        false);
  }

  @Override
  public Iterator<InternalRow> endFile() {
    Iterator<Map.Entry<UnsafeRow, Accumulator[]>> groups = held.entrySet().iterator();
    if (others != null) {
      scala.collection.Iterator<InternalRow> sorted = Scalas.io(others::sort);
      groups = Iterators.concat(groups, groupsIn(CollectionConverters.asJava(sorted)));
    }
    held = new HashMap<>();
    heldBytes = 0;
    others = null;
    return Iterators.concat(Iterators.transform(groups, this::entryOf));
  }

  private Iterator<Map.Entry<UnsafeRow, Accumulator[]>> groupsIn(Iterator<InternalRow> sorted) {
    PeekingIterator<InternalRow> rows = Iterators.peekingIterator(sorted);
    return new AbstractIterator<>() {
      @Override
      protected Map.@Nullable Entry<UnsafeRow, Accumulator[]> computeNext() {
        if (!rows.hasNext()) {
          return endOfData();
        }
        UnsafeRow key = keyOf(rows.peek()).copy();
        Accumulator[] group = newGroup();
        boolean isSound = true;
        while (rows.hasNext() && keyOf(rows.peek()).equals(key)) {
          InternalRow next = rows.next();
          isSound = isSound && addTo(group, next);
        }
        return Map.entry(key, group);
      }
    };
  }

  /** Returns a group's entry, or none if its file has failed. */
  private Iterator<InternalRow> entryOf(Map.Entry<UnsafeRow, Accumulator[]> group) {
    List<@Nullable Object> entry = Scalas.list(group.getKey().toSeq(keys));
    try {
      for (Accumulator total : group.getValue()) {
        entry.add(total.result());
      }
    } catch (Exception tooLarge) {
      failed.accept(place);
      return Collections.emptyIterator();
    }
    Collections.addAll(entry, place, NO_POSITION);
    return Iterators.singletonIterator(toEntry.apply(new GenericInternalRow(entry.toArray())));
  }
}
