package dev.turnout.index.search;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.common.hash.Hashing;
import dev.turnout.cost.CostModel;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.index.KeyStatistics;
import dev.turnout.index.RunKeys;
import dev.turnout.index.build.Manifests;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class EstimatorTest {
  private static final CostModel COSTS = new CostModel(true, 1, 2, 128 << 20, 8 << 20);
  private static final KeyType NUMBER = KeyType.of(DataTypes.LongType);
  private static final int ROWS = 40_000;

  private static Key number(long value) {
    return new Key.Num(value);
  }

  private static Key id(int row) {
    return Key.Bytes.of("https://example.com/requests/" + Hashing.murmur3_128().hashInt(row));
  }

  private static RunKeys run(KeyType type, IntFunction<Key> key) {
    return Manifests.of(ROWS, 4, List.of(type), row -> new Key[] {key.apply(row)});
  }

  private static Estimator over(RunKeys... runs) {
    List<KeyStatistics> all = Stream.of(runs).map(run -> run.run.statistics()).toList();
    double copies =
        all.stream().mapToLong(KeyStatistics::distinct).sum() / KeyStatistics.distinctIn(all);
    return new Estimator(List.of(runs), copies, COSTS);
  }

  private static void assertNear(double expected, double actual) {
    assertTrue(actual >= expected / 2 && actual <= expected * 2, actual + " for " + expected);
  }

  @Test
  void aUniqueKeyIsInOneRunAndASharedOneInAll() {
    Domain keys = Domain.of(IntStream.range(0, 500).mapToObj(row -> id(row * 7)).toList());
    KeyType text = KeyType.of(DataTypes.StringType);
    RunKeys[] apart =
        IntStream.range(0, 4)
            .mapToObj(n -> run(text, row -> id(n * ROWS + row)))
            .toArray(RunKeys[]::new);
    assertNear(500, over(apart).of(List.of(keys)).rows());
    assertEquals(2_000, over(apart).of(List.of(keys)).maxRows());
    RunKeys shared = run(text, row -> id(row % 4_000));
    assertNear(20_000, over(shared, shared, shared, shared).of(List.of(keys)).rows());
  }

  @Test
  void aRangeOfHexadecimalIdsIsMeasuredInTheirOwnDigits() {
    Key.Bytes prefix = Key.Bytes.of("https://example.com/requests/a7");
    Domain range = Domain.of(new Domain.Range(prefix, prefix.afterPrefix()));
    assertNear(
        ROWS / 256.0,
        over(run(KeyType.of(DataTypes.StringType), EstimatorTest::id)).of(List.of(range)).rows());
  }

  @Test
  void aHotKeyIsKnownAndSpoilsNoOtherEstimate() {
    Estimator skewed = over(run(NUMBER, row -> number(row % 2 == 0 ? 20_000 : row)));
    assertNear(ROWS / 2.0, skewed.of(List.of(Domain.of(number(20_000)))).rows());
    assertEquals(1, skewed.of(List.of(Domain.of(number(7)))).maxRows());
    assertTrue(skewed.ofAnyKeys(5).maxRows() >= ROWS / 2.0);
  }

  @Test
  void statisticsKeepNoLongKey() {
    RunKeys run =
        Manifests.of(
            60,
            1,
            List.of(KeyType.of(DataTypes.StringType)),
            row -> new Key[] {Key.Bytes.of(row + "x".repeat(100_000))});
    assertTrue(run.run.statistics().toString().length() < 10_000);
  }

  @Test
  void rowsThatLieTogetherTakeFewPages() {
    List<Domain> range = List.of(Domain.between(number(1_000), number(2_999)));
    assertTrue(over(run(NUMBER, EstimatorTest::number)).of(range).tablePages() < 5);
    assertNear(2_000, over(run(NUMBER, row -> number(row * 9_973L % ROWS))).of(range).rows());
  }

  @Test
  void aSecondKeyNarrowsTheRowsAndThePartsOfOneTenant() {
    RunKeys run =
        Manifests.of(
            ROWS, 8, List.of(NUMBER, NUMBER), row -> new Key[] {number(row % 2), number(row)});
    List<Domain> keys =
        List.of(Domain.of(number(0)), Domain.between(number(12_000), number(12_999)));
    assertNear(500, over(run).of(keys).rows());
    assertEquals(
        List.of(1), IntStream.range(0, 8).filter(part -> run.mayHold(part, keys)).boxed().toList());
  }

  @Test
  void theBoundAndThePartsHoldForRandomKeys() {
    Random random = new Random(1);
    for (int round = 0; round < 40; round++) {
      double skew = 1 + 6 * random.nextDouble();
      List<Key[]> rows =
          Stream.generate(
                  () ->
                      new Key[] {
                        number((long) (900 * Math.pow(random.nextDouble(), skew))),
                        number(random.nextInt(50))
                      })
              .limit(2_000)
              .toList();
      int parts = List.of(1, 5, 40).get(round % 3);
      RunKeys run = Manifests.of(rows.size(), parts, List.of(NUMBER, NUMBER), rows::get);
      List<Key[]> sorted = rows.stream().sorted(Arrays::compare).toList();
      for (int query = 0; query < 40; query++) {
        List<Domain> keys =
            List.of(
                Domain.of(rows.get(random.nextInt(rows.size()))[0], number(random.nextInt(900))),
                query % 2 == 0 ? Domain.ALL : Domain.of(number(random.nextInt(50))));
        int[] matches =
            IntStream.range(0, sorted.size())
                .filter(
                    at ->
                        keys.get(0).contains(sorted.get(at)[0])
                            && keys.get(1).contains(sorted.get(at)[1]))
                .toArray();
        assertTrue(over(run).of(keys).maxRows() >= matches.length);
        assertTrue(
            Arrays.stream(matches).allMatch(at -> run.mayHold(at / (rows.size() / parts), keys)));
      }
    }
  }
}
