package dev.turnout.rules.writes;

import dev.turnout.catalyst.Exprs;
import dev.turnout.config.Settings;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.dml.WrittenTable;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.index.IndexKey;
import dev.turnout.index.search.IndexView;
import dev.turnout.rules.plan.Plans;
import dev.turnout.scan.LayoutSet;
import dev.turnout.support.Scalas;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * The expressions and struct fields by which a write's target is indexed, as keys of a join.
 *
 * <p>An expression may fail on rows that the statement never gives it, so it is guarded to be NULL
 * there. An index covers no file with such a row, so a search for the guarded values misses none.
 */
final class IndexedKeys {
  private IndexedKeys() {}

  /** Returns the keys that are functions of the {@code read} columns of a target, over those. */
  static List<Expression> of(LogicalPlan target, AttributeSet read) {
    WrittenTable written = new WrittenTable(target);
    Map<String, Attribute> columns = new HashMap<>();
    for (Attribute column : Plans.output(target)) {
      if (read.contains(column) && written.overRelation(column) instanceof Attribute stored) {
        columns.put(stored.name(), column);
      }
    }
    Set<Expression> keys = new LinkedHashSet<>();
    Set<Expression> computed = new HashSet<>();
    for (IndexKey key : hiddenKeys(written, columns.keySet())) {
      Expression value =
          Exprs.replace(
              key.value(),
              node -> node instanceof Attribute own ? columns.getOrDefault(own.name(), own) : node);
      List<Expression> parts = partsThatMayFail(value).toList();
      // Spark would compute a part that occurs twice ahead of the keys, outside their guards.
      if (Set.copyOf(parts).size() == parts.size() && Collections.disjoint(computed, parts)) {
        computed.addAll(parts);
        keys.add(key.derived() == null ? value : new TryEval(value));
      }
    }
    return List.copyOf(keys);
  }

  private static List<IndexKey> hiddenKeys(WrittenTable written, Set<String> columns) {
    if (!DeltaRelations.isUnprepared(written.relation())) {
      return List.of();
    }
    DeltaSnapshot table = DeltaRelations.lastSeen(written.relation());
    if (!Settings.INDEXES.in(table.conf())
        || !DeltaRelations.hasSchemaOf(written.relation(), table)) {
      return List.of();
    }
    return IndexView.all(table).stream()
        .map(IndexView::index)
        .filter(index -> index.kind().mirrorsRows())
        .flatMap(index -> index.keys().stream())
        .filter(key -> key.isHidden() && key.column().type().equals(key.stored().type()))
        .filter(key -> columns.containsAll(Exprs.columnNames(key.value())))
        .toList();
  }

  /** Returns each such part as often as it occurs. */
  private static Stream<Expression> partsThatMayFail(Expression key) {
    return Stream.concat(
        Stream.of(key.canonicalized())
            .filter(part -> part.children().nonEmpty() && !(part instanceof GetStructField)),
        Scalas.<Expression>list(key.children()).stream().flatMap(IndexedKeys::partsThatMayFail));
  }

  /** Returns a key without its guard, if an index knows it so. Other keys are unchanged. */
  static Expression unguarded(Expression key, LayoutSet layouts) {
    return key instanceof TryEval guard && layouts.derivedAs(guard.child()).isPresent()
        ? guard.child()
        : key;
  }
}
