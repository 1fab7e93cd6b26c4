package dev.turnout.proxy.table;

import dev.turnout.delta.SharedSchema;
import dev.turnout.errors.UserError;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.Target;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The schema that a proxy shows. */
public final class ProxySchema {
  private ProxySchema() {}

  public static StructType of(Target target) {
    return (StructType) SharedSchema.of(target.table().schema());
  }

  /** Refuses a column list that differs from the targets'. An empty list means none was given. */
  public static void checkDeclared(StructType declared, LayoutSet source) {
    if (declared.isEmpty()) {
      return;
    }
    StructType actual = of(source.byDefault().target());
    SchemaDifference.between(
            "target " + source.byDefault().target().name(),
            actual,
            "the column list",
            respelled(declared, actual))
        .ifPresent(
            difference -> {
              throw UserError.TARGETS_DIFFER.of(
                  "The column list of proxy %s must match its targets, but %s. Leave the list out.",
                  source.name(), difference);
            });
  }

  /**
   * Gives each declared column the target's form if they differ only in case or nested nullability.
   * SQL ignores case, and cannot say that an array or a map holds no NULL.
   */
  private static StructType respelled(StructType declared, StructType actual) {
    StructField[] fields = declared.fields().clone();
    StructType rawDeclared = CharVarcharUtils.getRawSchema(declared);
    StructType rawActual = CharVarcharUtils.getRawSchema(actual);
    for (int i = 0; i < Math.min(fields.length, actual.size()); i++) {
      if (fields[i].name().equalsIgnoreCase(actual.apply(i).name())
          && fields[i].nullable() == actual.apply(i).nullable()
          && DataType.equalsIgnoreCaseAndNullability(
              rawDeclared.apply(i).dataType(), rawActual.apply(i).dataType())) {
        fields[i] = actual.apply(i);
      }
    }
    return new StructType(fields);
  }
}
