package dev.turnout.delta.storage;

import dev.turnout.catalyst.Exprs;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.expressions.Contains;
import org.apache.spark.sql.catalyst.expressions.EndsWith;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapGroups;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.delta.SerializableFileStatus;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.ObjectType;

/**
 * Keeps the runs of some indexes out of the files that a VACUUM on this thread considers.
 *
 * <pre>{@code
 * MapGroups by path             ==>   MapGroups by path
 *   the listing or inventory            Filter NOT contains(path, '_delta_index_turnout/<id>')
 *                                         the listing or inventory
 * }</pre>
 *
 * The caller erases from those runs itself. If another Delta plans its listing otherwise, the rule
 * does not fire and VACUUM deletes the old runs, which costs speed and no row.
 */
public final class VacuumListing extends Rule<LogicalPlan> {
  private static final ThreadLocal<List<String>> SPARED = ThreadLocal.withInitial(List::of);

  /** Runs a VACUUM that leaves alone the runs of the indexes with these ids. */
  public static <T> T without(List<String> indexIds, Supplier<T> vacuum) {
    List<String> outer = SPARED.get();
    SPARED.set(indexIds);
    try {
      return vacuum.get();
    } finally {
      SPARED.set(outer);
    }
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return SPARED.get().isEmpty() ? plan : plan.transformUp(Scalas.total(VacuumListing::filtered));
  }

  private static LogicalPlan filtered(LogicalPlan node) {
    if (!(node instanceof MapGroups files
        && files.valueDeserializer().dataType() instanceof ObjectType type
        && type.cls() == SerializableFileStatus.class
        && files.dataAttributes().head().name().equals("path"))) {
      return node;
    }
    Expression path = files.dataAttributes().head();
    List<Expression> spared = new ArrayList<>();
    spared.add(
        new EndsWith(path, Literal.create(TableStorage.VACUUMED_FOLDER, DataTypes.StringType)));
    for (String id : SPARED.get()) {
      spared.add(
          new Contains(
              path, Literal.create(TableStorage.VACUUMED_FOLDER + "/" + id, DataTypes.StringType)));
    }
    return files.withNewChildren(
        Scalas.seqOf(new Filter(new Not(Exprs.or(spared)), files.child())));
  }
}
