package dev.turnout.rules.sort;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.common.collect.Streams;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.Test;

class TopNPerGroupTest {
  private record Entry(String key, int score) {}

  @Test
  void keepsJustTheFirstRowsOfEachGroupThatFits() {
    Random random = new Random(1);
    for (int trial = 0; trial < 200; trial++) {
      int limit = 1 + random.nextInt(4);
      boolean ties = random.nextBoolean();
      int scores = 1 + random.nextInt(30);
      List<Entry> rows =
          random
              .ints(500, 0, 20)
              .mapToObj(group -> new Entry("k".repeat(group), random.nextInt(scores)))
              .toList();
      assertEquals(first(rows, limit, ties), sorted(sift(rows, limit, ties)));
    }
  }

  @Test
  void losesNoFirstRowWhenGroupsOrBytesOverflow() {
    Random random = new Random(2);
    for (int width : List.of(0, 300)) {
      List<Entry> rows =
          IntStream.range(0, 300_000)
              .mapToObj(
                  i ->
                      new Entry(
                          "k".repeat(width) + (i / 5 + random.nextInt(500)), random.nextInt(9)))
              .toList();
      List<Entry> sifted = sift(rows, 1, true);
      assertEquals(first(rows, 1, true), first(sifted, 1, true));
      assertTrue(sifted.size() > first(rows, 1, true).size() && sifted.size() < rows.size() / 2);
    }
  }

  private static List<Entry> first(List<Entry> rows, int limit, boolean ties) {
    List<Entry> kept = new ArrayList<>();
    for (List<Entry> group :
        sorted(rows).stream().collect(Collectors.groupingBy(Entry::key)).values()) {
      for (int i = 0; i < group.size(); i++) {
        if (i < limit || (ties && group.get(i).equals(group.get(limit - 1)))) {
          kept.add(group.get(i));
        }
      }
    }
    return sorted(kept);
  }

  private static List<Entry> sorted(List<Entry> rows) {
    return rows.stream()
        .sorted(Comparator.comparing(Entry::key).thenComparingInt(Entry::score))
        .toList();
  }

  private static List<Entry> sift(List<Entry> rows, int limit, boolean ties) {
    UnsafeProjection unsafe =
        UnsafeProjection.create(new DataType[] {DataTypes.StringType, DataTypes.IntegerType});
    TopNPerGroup sifted =
        new TopNPerGroup(
            rows.stream()
                .map(row -> new Object[] {UTF8String.fromString(row.key()), row.score()})
                .<InternalRow>map(values -> unsafe.apply(new GenericInternalRow(values)))
                .iterator(),
            UnsafeProjection.create(
                Scalas.<Expression>seqOf(new BoundReference(0, DataTypes.StringType, false))),
            new FirstOfGroups(2, Comparator.comparingInt(row -> row.getInt(1)), limit, ties));
    return Streams.stream(sifted).map(row -> new Entry(row.getString(0), row.getInt(1))).toList();
  }
}
