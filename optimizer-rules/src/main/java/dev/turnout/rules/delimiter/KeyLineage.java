package dev.turnout.rules.delimiter;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.LeftSingle$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * Follows a join key down to the scans whose rows matter only if they have a wanted value of it.
 *
 * <p>A step is taken only if removing the input rows with some value of the key removes just the
 * output rows with that value, and changes no other.
 */
final class KeyLineage {
  /**
   * A scan's column from which the key comes.
   *
   * @param function set if the key is this function of the column
   * @param grouped whether the scan's rows are grouped on their way to the join. Each key's rows
   *     must then all stay or all go, since an expression could fail on an incomplete group.
   */
  record Origin(
      TurnoutRelation scan,
      Column column,
      Delimiter.@Nullable Computed function,
      boolean grouped) {}

  private final List<List<Origin>> origins = new ArrayList<>();
  private int groupings;
  private int groupedUnions;
  private final Set<String> obstacles = new LinkedHashSet<>();

  /** The keys already followed through each join, since equalities reach one key by many ways. */
  private final IdentityHashMap<Join, Set<Expression>> seen = new IdentityHashMap<>();

  KeyLineage(LogicalPlan plan, Expression key) {
    follow(plan, key);
  }

  /** Returns the origins, in sets that must be pruned together or not at all. */
  List<List<Origin>> origins() {
    return origins;
  }

  /** Returns the reasons why the key reaches no more scans. */
  Set<String> obstacles() {
    return obstacles;
  }

  private void follow(LogicalPlan plan, Expression original) {
    Expression key = Exprs.withoutWidening(original);
    if (plan instanceof TurnoutRelation scan) {
      originIn(scan, key)
          .filter(origin -> origin.column().type().isReliable())
          .ifPresentOrElse(
              origin -> origins.add(List.of(origin)),
              () -> obstacles.add("the key is not a column with exact bounds"));
    } else if (!Operator.isDeterministic(plan)) {
      obstacles.add("a nondeterministic " + plan.nodeName() + " is in the way");
    } else if (Operator.groups(plan).isPresent()) {
      followIfAmong(plan, Operator.below(plan, key), Operator.groups(plan).get());
    } else if (plan instanceof Union union) {
      followArms(union, key);
    } else if (plan instanceof Join join && join.joinType() != LeftSingle$.MODULE$) {
      followThrough(join, key);
    } else if (Operator.has(plan, Operator.Trait.KEEPS_ROWS_APART)
        && Operator.below(plan, key).references().subsetOf(plan.inputSet())) {
      follow(plan.children().head(), Operator.below(plan, key));
    } else {
      obstacles.add("the key cannot be followed through " + plan.nodeName());
    }
  }

  private Optional<Origin> originIn(TurnoutRelation scan, Expression key) {
    boolean grouped = groupings > 0;
    StructType schema = scan.request().layouts().schema();
    // The reader cannot test a computed key, so it could leave a group incomplete.
    Optional<Column> direct = grouped ? scan.column(key) : scan.key(key);
    // No function is followed under a grouped union: it may turn out to have no exact range, and so
    // leave one arm whole while the others are pruned.
    if (direct.isPresent()
        || groupedUnions > 0
        || key instanceof NamedExpression
        || key instanceof GetStructField) {
      return direct.map(column -> new Origin(scan, column, null, grouped));
    }
    Delimiter.Computed function = new Delimiter.Computed(ScanFilter.anonymous(key, schema), schema);
    return ScanFilter.columnUnder(key, schema)
        .filter(column -> key.references().subsetOf(scan.outputSet()))
        .map(column -> new Origin(scan, column, function, grouped));
  }

  private void followIfAmong(LogicalPlan plan, Expression key, Seq<Expression> groups) {
    Expression whole = Exprs.withoutWidening(key);
    while (!Exprs.isAmong(whole, groups) && whole instanceof GetStructField field) {
      whole = field.child();
    }
    if (Exprs.isAmong(whole, groups) || Exprs.isAmong(key, groups)) {
      groupings++;
      follow(plan.children().head(), key);
      groupings--;
    } else {
      obstacles.add("the key is not one that the " + plan.nodeName() + " groups by");
    }
  }

  private void followArms(Union union, Expression key) {
    int first = origins.size();
    boolean everyArm = true;
    groupedUnions += groupings;
    for (LogicalPlan arm : Plans.children(union)) {
      int before = origins.size();
      follow(arm, inArm(key, union, arm));
      everyArm &= origins.size() > before;
    }
    groupedUnions -= groupings;
    if (groupings > 0) {
      List<List<Origin>> found = origins.subList(first, origins.size());
      List<Origin> together = found.stream().flatMap(List::stream).toList();
      found.clear();
      if (everyArm) {
        origins.add(together);
      }
    }
  }

  private static Expression inArm(Expression key, Union union, LogicalPlan arm) {
    List<ExprId> ids = Lists.transform(Plans.output(union), Attribute::exprId);
    return Exprs.replace(
        key, e -> e instanceof Attribute a ? arm.output().apply(ids.indexOf(a.exprId())) : e);
  }

  /**
   * Follows the key into the side of a join that has it, unless NULLs pad that side. An equality is
   * crossed only where a row that loses its match is dropped, not kept with made-up values.
   */
  private void followThrough(Join join, Expression key) {
    if (!seen.computeIfAbsent(join, unused -> new HashSet<>()).add(key.canonicalized())) {
      return;
    }
    boolean inLeft = key.references().subsetOf(join.left().outputSet());
    boolean inRight = key.references().subsetOf(join.right().outputSet());
    if (Operator.pads(join, inLeft) || inLeft == inRight) {
      obstacles.add("the key is not a column of a side that its join preserves");
      return;
    }
    follow(inLeft ? join.left() : join.right(), key);
    for (JoinKey equality : JoinKey.requiredBy(join)) {
      JoinKey outward = inLeft ? equality : equality.mirrored();
      if (Exprs.withoutWidening(outward.left()).semanticEquals(key)) {
        follow(inLeft ? join.right() : join.left(), outward.right());
      }
    }
  }
}
