package dev.turnout.rules.keys;

import static org.junit.jupiter.api.Assertions.*;

import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.rules.plan.JoinKey;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class KeySummaryTest {
  private static final Column INNER = new Column(List.of("k"), KeyType.of(DataTypes.LongType));

  /** Of the keys 0, 7, 14 and so on, found by three tasks. */
  private static KeySummary summary(int keys) {
    List<KeySummary> parts =
        Stream.generate(() -> new KeySummary(new KeySummary.Limits(10, 1 << 20, 5_000)))
            .limit(3)
            .toList();
    IntStream.range(0, keys).forEach(i -> parts.get(i % 3).add(new Key.Num(7L * i)));
    parts.stream().skip(1).forEach(parts.get(0)::addAll);
    return parts.get(0);
  }

  private static Optional<RowFilter> filter(KeySummary summary, JoinKey.Nulls nulls) {
    return summary.filter(INNER, nulls, RowFilter.Duty.DROP_IF_IT_PAYS);
  }

  @Test
  void fewKeysStayExact() {
    assertEquals(
        Domain.of(new Key.Num(0), new Key.Num(7)),
        filter(summary(2), JoinKey.Nulls.NEVER_MATCH).orElseThrow().domain());
  }

  @Test
  void moreKeysLoseNone() {
    RowFilter filter = filter(summary(4_000), JoinKey.Nulls.NEVER_MATCH).orElseThrow();
    assertTrue(filter.domain().ranges().size() <= 1_024);
    assertTrue(
        LongStream.range(0, 4_000)
            .allMatch(
                i ->
                    filter.domain().contains(new Key.Num(7 * i))
                        && filter.members().mayContain(7 * i)));
  }

  @Test
  void memoryFollowsTheKeysSeenAndNotTheLimit() {
    KeySummary summary = new KeySummary(new KeySummary.Limits(1, 1 << 20, Integer.MAX_VALUE));
    LongStream.range(0, 300_000).forEach(i -> summary.add(new Key.Num(i % 3_000)));
    assertTrue(
        SerializationUtils.serialize(
                    filter(summary, JoinKey.Nulls.NEVER_MATCH).orElseThrow().members())
                .length
            < 3_000 * 3);
    assertEquals(3_000, summary.count());
  }

  @Test
  void tooManyKeysGiveNoFilter() {
    assertEquals(Optional.empty(), filter(summary(6_000), JoinKey.Nulls.NEVER_MATCH));
  }

  @Test
  void nullsFollowTheJoin() {
    KeySummary summary = summary(2);
    assertTrue(filter(summary, JoinKey.Nulls.MATCH_ANY).orElseThrow().domain().hasNull());
    assertFalse(filter(summary, JoinKey.Nulls.MATCH_NULL).orElseThrow().domain().hasNull());
    summary.add(null);
    assertTrue(filter(summary, JoinKey.Nulls.MATCH_NULL).orElseThrow().domain().hasNull());
    assertFalse(filter(summary, JoinKey.Nulls.NEVER_MATCH).orElseThrow().domain().hasNull());
    assertEquals(Optional.empty(), filter(summary, JoinKey.Nulls.MATCH_ANY));
  }
}
