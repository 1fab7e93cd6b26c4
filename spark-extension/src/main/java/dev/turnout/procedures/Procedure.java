package dev.turnout.procedures;

import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.procedures.BoundProcedure;
import org.apache.spark.sql.connector.catalog.procedures.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Function1;

/**
 * One procedure: what it takes, what it returns, and its work.
 *
 * @param columns the columns of its result, in DDL
 */
record Procedure(
    String name,
    String description,
    List<ProcedureParameter> inputs,
    String columns,
    Function<Arguments, List<Row>> body)
    implements UnboundProcedure, BoundProcedure {

  static ProcedureParameter required(String name) {
    return ProcedureParameter.in(name, DataTypes.StringType).build();
  }

  static ProcedureParameter optional(String name, DataType type) {
    return ProcedureParameter.in(name, type)
        .defaultValue("CAST(NULL AS " + type.sql() + ")")
        .build();
  }

  static Row row(@Nullable Object... values) {
    return RowFactory.create(values);
  }

  @Override
  public BoundProcedure bind(StructType given) {
    return this;
  }

  @Override
  public ProcedureParameter[] parameters() {
    return inputs.toArray(ProcedureParameter[]::new);
  }

  @Override
  public boolean isDeterministic() {
    return false;
  }

  @Override
  public Iterator<Scan> call(InternalRow input) {
    StructType schema = StructType.fromDDL(columns);
    Function1<Object, Object> internal = CatalystTypeConverters.createToCatalystConverter(schema);
    List<InternalRow> rows =
        body.apply(new Arguments(inputs, input)).stream()
            .map(row -> (InternalRow) internal.apply(row))
            .toList();
    return List.<Scan>of(new Result(schema, rows)).iterator();
  }

  private record Result(StructType readSchema, List<InternalRow> all) implements LocalScan {
    @Override
    public InternalRow[] rows() {
      return all.toArray(InternalRow[]::new);
    }
  }
}
