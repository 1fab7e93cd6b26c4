package dev.turnout.proxy.table;

import java.util.Optional;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Finds the first difference between two schemas in order, names, types or nullability. */
public final class SchemaDifference {
  private final String expectedOwner;
  private final String actualOwner;

  private SchemaDifference(String expectedOwner, String actualOwner) {
    this.expectedOwner = expectedOwner;
    this.actualOwner = actualOwner;
  }

  /** Returns a clause that names the differing column and both owners, or empty if none differs. */
  public static Optional<String> between(
      String expectedOwner, StructType expected, String actualOwner, StructType actual) {
    return new SchemaDifference(expectedOwner, actualOwner)
        .inFields(
            "", CharVarcharUtils.getRawSchema(expected), CharVarcharUtils.getRawSchema(actual));
  }

  private Optional<String> inFields(String prefix, StructType expected, StructType actual) {
    for (int i = 0; i < Math.max(expected.size(), actual.size()); i++) {
      if (i >= actual.size()) {
        return says(
            "%s lacks column %s of %s",
            actualOwner, prefix + expected.apply(i).name(), expectedOwner);
      }
      StructField found = actual.apply(i);
      if (i >= expected.size()) {
        return says(
            "%s has column %s, which %s lacks", actualOwner, prefix + found.name(), expectedOwner);
      }
      StructField wanted = expected.apply(i);
      if (!wanted.name().equals(found.name())) {
        return says(
            "%s has column %s at position %s, where %s has %s",
            actualOwner, prefix + found.name(), i + 1, expectedOwner, prefix + wanted.name());
      }
      Optional<String> difference =
          inColumn(
              prefix + found.name(),
              wanted.dataType(),
              wanted.nullable(),
              found.dataType(),
              found.nullable());
      if (difference.isPresent()) {
        return difference;
      }
    }
    return Optional.empty();
  }

  private Optional<String> inColumn(
      String path, DataType expected, boolean expectedNulls, DataType actual, boolean actualNulls) {
    if (expectedNulls != actualNulls) {
      return contrast(path, nullability(expectedNulls), nullability(actualNulls));
    }
    if (expected instanceof StructType left && actual instanceof StructType right) {
      return inFields(path + ".", left, right);
    }
    if (expected instanceof ArrayType left && actual instanceof ArrayType right) {
      return inColumn(
          path + ".element",
          left.elementType(),
          left.containsNull(),
          right.elementType(),
          right.containsNull());
    }
    if (expected instanceof MapType left && actual instanceof MapType right) {
      return inColumn(path + ".key", left.keyType(), false, right.keyType(), false)
          .or(
              () ->
                  inColumn(
                      path + ".value",
                      left.valueType(),
                      left.valueContainsNull(),
                      right.valueType(),
                      right.valueContainsNull()));
    }
    return expected.equals(actual)
        ? Optional.empty()
        : contrast(path, expected.sql(), actual.sql());
  }

  private Optional<String> contrast(String path, String expected, String actual) {
    return says(
        "column %s is %s in %s and %s in %s", path, actual, actualOwner, expected, expectedOwner);
  }

  private static String nullability(boolean nullable) {
    return nullable ? "nullable" : "NOT NULL";
  }

  @com.google.errorprone.annotations.FormatMethod
  private static Optional<String> says(String format, Object... arguments) {
    return Optional.of(String.format(format, arguments));
  }
}
