package dev.turnout.delta.small;

import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.memory.Caches;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JsonToStructs;
import org.apache.spark.sql.catalyst.expressions.RuntimeReplaceable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** Gives files the statistics that they must have under a deletion vector, by Delta's own rule. */
final class WideStats {
  private static final String STATS = "stats";
  private static final String VECTOR = "deletionVector";

  /**
   * The rule for each schema of statistics and time zone, since analysing it is most of the work.
   */
  private static final Caches.Region<List<Object>, Expression> RULES =
      new Caches.Region<>(rule -> 200L * rule.map(node -> node).size());

  private WideStats() {}

  static List<DataFile> of(DeltaSnapshot table, List<DataFile> files) {
    StructType schema = table.snapshot.statsSchema();
    if (schema.getFieldIndex("tightBounds").isEmpty()) {
      // The table takes no deletion vectors.
      return files;
    }
    Expression parse =
        new JsonToStructs(
            schema,
            Scalas.scalaMap(Map.of()),
            new BoundReference(0, DataTypes.StringType, true),
            Option.apply(table.zone().getId()),
            false);
    Expression widen =
        runnable(RULES.get(List.of(schema, table.zone()), () -> rule(table, schema)));
    return files.stream()
        .map(
            file -> {
              Object parsed = parse.eval(row(UTF8String.fromString(file.stats())));
              return file.withStats(
                  Objects.toString(widen.eval(row(parsed, row(file.deletedCount()))), null));
            })
        .toList();
  }

  /** Returns Delta's expression, over a row of parsed statistics and a deletion vector. */
  private static Expression rule(DeltaSnapshot table, StructType schema) {
    StructType files =
        new StructType()
            .add(STATS, schema.asNullable())
            .add(VECTOR, new StructType().add("cardinality", DataTypes.LongType));
    LogicalPlan plan =
        table
            .snapshot
            .updateStatsToWideBounds(table.session().createDataFrame(List.<Row>of(), files), STATS)
            .queryExecution()
            .analyzed();
    Expression wide = plan.output().head();
    for (; plan instanceof Project project; plan = project.child()) {
      wide = Exprs.inlined(wide, project.projectList());
    }
    return Exprs.bound(wide, List.of(STATS, VECTOR));
  }

  /** Returns a copy that can be evaluated. It keeps a writer, and the settings of its session. */
  private static Expression runnable(Expression rule) {
    return Exprs.replace(
        rule.clone(), node -> node instanceof RuntimeReplaceable own ? own.replacement() : node);
  }

  private static InternalRow row(@Nullable Object... values) {
    return new GenericInternalRow(values);
  }
}
