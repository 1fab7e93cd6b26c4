package dev.turnout.domain;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.junit.jupiter.api.Test;

class RangeTextTest {
  @Test
  void aLargeDecimalWhoseKeyEndsInZeroKeepsItsBracket() {
    KeyType type = KeyType.of(DataTypes.createDecimalType(38, 2));
    Key zero = type.encode(Decimal.apply(0L, 38, 2));
    Column column = new Column(List.of("d"), type);
    assertEquals(
        "d in {[0.00, +inf)}", RangeText.of(new Constraint.Within(column, Domain.atLeast(zero))));
    assertEquals(
        "d in {(0.00, +inf)}",
        RangeText.of(new Constraint.Within(column, Domain.atLeast(zero.next()))));
  }
}
