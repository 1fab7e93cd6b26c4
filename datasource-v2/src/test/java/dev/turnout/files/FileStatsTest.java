package dev.turnout.files;

import static org.junit.jupiter.api.Assertions.*;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.turnout.delta.DataFile;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.types.DataType;
import org.junit.jupiter.api.Test;

class FileStatsTest {
  private static Bounds bounds(String type, String min, String max, String more) {
    return bounds(
        type,
        "{\"numRecords\":5,\"minValues\":{\"c\":%s},\"maxValues\":{\"c\":%s}%s}"
            .formatted(min, max, more));
  }

  private static Bounds bounds(String type, String json) {
    String action =
        "{\"add\":{\"path\":\"f\",\"stats\":%s}}".formatted(String.valueOf(TextNode.valueOf(json)));
    return new FileStats(new DataFile((AddFile) Action.fromJson(action)), true)
        .bounds(new StatsColumn(List.of("c"), KeyType.of(DataType.fromDDL(type)), true, false));
  }

  @Test
  void tightWholeNumbersAreExact() {
    assertEquals(
        new Bounds(
            new Key.Num(1),
            new Key.Num(9_007_199_254_740_993L),
            Bounds.Trust.ANSWERS,
            true,
            false,
            0),
        bounds("BIGINT", "1", "9007199254740993", ",\"nullCount\":{\"c\":0}"));
    assertFalse(bounds("BIGINT", "1", "2", ",\"tightBounds\":false").exact());
  }

  @Test
  void aTimestampMayLieAnywhereInItsLastMillisecond() {
    String logged = "\"2025-01-01T01:00:00.000+01:00\"";
    Bounds bounds = bounds("TIMESTAMP", logged, logged, "");
    assertEquals(new Key.Num(1_735_689_600_000_000L), bounds.min());
    assertEquals(new Key.Num(1_735_689_600_000_999L), bounds.max());
  }

  @Test
  void anOldPaddedMaximumHoldsEveryStringWithItsPrefix() {
    assertTrue(
        bounds("STRING", "\"a\"", "\"ab\uFFFD\"", "")
            .span()
            .contains(Key.Bytes.of("ab\uD83D\uDE00")));
  }

  @Test
  void whatIsMissingOrMalformedProvesNothing() {
    for (String json :
        Arrays.asList(null, "{", "{\"numRecords\":5}", "{\"minValues\":{\"c\":\"x\"}}")) {
      assertEquals(Domain.ALL, bounds("INT", json).span(), json);
    }
    assertEquals(Domain.NULL, bounds("INT", "{\"numRecords\":5,\"nullCount\":{\"c\":5}}").span());
  }
}
