package dev.turnout.scan;

import static org.apache.spark.sql.catalyst.util.DateTimeConstants.MICROS_PER_HOUR;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.keys.GeneratedFilters;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.files.ColumnStats;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.types.DatetimeType;

/** Prunes by a generated partition column where its source column has no statistics. */
final class GeneratedPartitions {
  /**
   * A day or hour is generated in the writer's zone, but Delta inverts it in the reader's. No two
   * zones are further apart than this.
   */
  private static final long ZONE_SPREAD = 36 * MICROS_PER_HOUR;

  private GeneratedPartitions() {}

  static Selection prune(Selection selection) {
    DeltaSnapshot table = selection.files().table();
    GeneratedFilters generated = new GeneratedFilters(table);
    if (!generated.arePossible()) {
      return selection;
    }
    LogicalRelation plan = table.toPlan();
    List<Expression> bounds = new ArrayList<>();
    selection
        .rows()
        .domains()
        .forEach(
            (column, domain) -> {
              if (column.type().dataType() instanceof DatetimeType
                  && lacksBounds(column, selection)) {
                column
                    .in(Scalas.list(plan.output()))
                    .ifPresent(c -> bounds.addAll(around(c, domain)));
              }
            });
    return bounds.isEmpty()
        ? selection
        : selection.where(
            ScanFilter.of(generated.from(bounds, plan), table.schema(), table.conf()));
  }

  private static boolean lacksBounds(Column column, Selection selection) {
    ColumnStats stats = selection.files().stats(column);
    return selection.chosen().stream().anyMatch(file -> stats.bounds(file).min() == null);
  }

  private static List<Expression> around(Expression column, Domain domain) {
    KeyType type = KeyType.of(column.dataType());
    if (domain.hasNull() || domain.isEmpty() || !type.isOrdered()) {
      return List.of();
    }
    Domain.Range span = domain.coarsened(1).ranges().get(0);
    long margin = type.isTimestamp() ? ZONE_SPREAD : 0;
    List<Expression> bounds = new ArrayList<>();
    if (span.from() instanceof Key.Num from && type.isInCommonEra(from)) {
      bounds.add(new GreaterThanOrEqual(column, type.literal(new Key.Num(from.value() - margin))));
    }
    if (span.until() instanceof Key.Num until && type.isInCommonEra(until)) {
      bounds.add(new LessThanOrEqual(column, type.literal(new Key.Num(until.value() + margin))));
    }
    return bounds;
  }
}
