package dev.turnout.rules.delimiter;

import com.google.common.collect.Lists;
import dev.turnout.domain.Column;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Operator;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.support.Exprs;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.LeftSingle$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import scala.collection.immutable.Seq;

/**
 * Follows a join key down to the scans whose rows matter only if they have a wanted value of it.
 *
 * <p>A step is taken only if removing the input rows with some value of the key removes just the
 * output rows with that value, and changes no other.
 */
final class KeyLineage {
  /**
   * A scan's column that the key is.
   *
   * @param grouped whether its rows are grouped on their way. Each key's rows must then all stay or
   *     all go, since an expression could fail on a part of a group.
   */
  record Origin(TurnoutRelation scan, Column column, boolean grouped) {}

  private final List<List<Origin>> origins = new ArrayList<>();
  private int groupings;
  private final Set<String> obstacles = new LinkedHashSet<>();

  KeyLineage(LogicalPlan plan, Expression key) {
    follow(plan, key);
  }

  /** In sets that must be pruned together or not at all. */
  List<List<Origin>> origins() {
    return origins;
  }

  /** Why it reaches no more scans than it does. */
  Set<String> obstacles() {
    return obstacles;
  }

  private void follow(LogicalPlan plan, Expression original) {
    Expression key = Exprs.withoutWidening(original);
    if (plan instanceof TurnoutRelation scan) {
      // The reader cannot test a computed key, so it could leave part of a group.
      (groupings > 0 ? scan.column(key) : scan.key(key))
          .filter(column -> column.type().isReliable())
          .ifPresentOrElse(
              column -> origins.add(List.of(new Origin(scan, column, groupings > 0))),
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
    for (LogicalPlan arm : Plans.children(union)) {
      int before = origins.size();
      follow(arm, inArm(key, union, arm));
      everyArm &= origins.size() > before;
    }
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
   * Goes into the side that has the key, unless NULLs pad it. It crosses an equality only where a
   * row that loses its match is dropped, not kept with made-up values.
   */
  private void followThrough(Join join, Expression key) {
    JoinType type = join.joinType();
    boolean inLeft = key.references().subsetOf(join.left().outputSet());
    boolean inRight = key.references().subsetOf(join.right().outputSet());
    if (Operator.pads(join, inLeft) || inLeft == inRight) {
      obstacles.add("the key is not a column of a side that its join preserves");
      return;
    }
    follow(inLeft ? join.left() : join.right(), key);
    boolean crosses = type instanceof InnerLike || type == LeftSemi$.MODULE$;
    for (JoinKey equality : crosses ? JoinKey.of(join) : List.<JoinKey>of()) {
      JoinKey outward = inLeft ? equality : equality.mirrored();
      if (outward.nulls() != JoinKey.Nulls.MATCH_ANY
          && Exprs.withoutWidening(outward.left()).semanticEquals(key)) {
        follow(inLeft ? join.right() : join.left(), outward.right());
      }
    }
  }
}
