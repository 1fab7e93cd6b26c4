package dev.turnout.rules.keys;

import dev.turnout.support.Scalas;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.Inline;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * A small plan's rows, evaluated once and kept on the driver, so that the join and the filter on
 * its inner side see the very same ones.
 */
public final class HeldRows extends Captured<HeldRows.Contents> implements KeySource {
  public record Contents(List<InternalRow> rows, List<KeySummary> keys) {}

  private final StructType schema;
  private final boolean distinct;
  private final KeySummary.Limits limits;

  /** With {@code distinct}, each column's values must be equal only if their bytes are. */
  public HeldRows(StructType schema, boolean distinct, KeySummary.Limits limits) {
    this.schema = schema;
    this.distinct = distinct;
    this.limits = limits;
  }

  /**
   * Returns a plan that gives the rows held by {@code capture}, under the attributes {@code
   * output}.
   */
  public static LogicalPlan replay(ScalarSubquery capture, List<Attribute> output) {
    return new Generate(
        new Inline(capture),
        Scalas.seqOf(),
        false,
        Option.empty(),
        Scalas.seq(output),
        new OneRowRelation());
  }

  @Override
  protected DataType resultType() {
    return new ArrayType(schema, false);
  }

  @Override
  protected Contents collect(SparkPlan input, List<Expression> keys) {
    Stream<InternalRow> all = Arrays.stream(input.executeCollect());
    if (distinct) {
      // Projecting again clears the bytes under a NULL, so that equal rows have equal bytes.
      UnsafeProjection canonical = UnsafeProjection.create(schema);
      all = all.<InternalRow>map(row -> canonical.apply(row).copy()).distinct();
    }
    List<InternalRow> rows = all.toList();
    return new Contents(rows, OuterKeys.summarize(rows.iterator(), keys, limits));
  }

  @Override
  protected List<InternalRow> result(Contents contents) {
    return List.of(
        new GenericInternalRow(new Object[] {new GenericArrayData(contents.rows().toArray())}));
  }

  @Override
  public Optional<List<KeySummary>> summaries() {
    return value().map(Contents::keys);
  }
}
