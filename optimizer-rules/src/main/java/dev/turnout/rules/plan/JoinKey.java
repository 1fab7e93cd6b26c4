package dev.turnout.rules.plan;

import dev.turnout.catalyst.Exprs;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.StructType;

/** One equality in a join's condition. */
public record JoinKey(Expression left, Expression right, Nulls nulls) {
  /** What a NULL key matches. EXPLAIN shows the name in lower case. */
  public enum Nulls {
    /** {@code a = b}. */
    NEVER_MATCH,
    /** {@code a <=> b}. */
    MATCH_NULL,
    /** {@code a = b OR isnull(a = b)}, which is what NOT IN becomes. */
    MATCH_ANY;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public static List<JoinKey> of(Join join) {
    return Scalas.optional(join.condition())
        .map(condition -> of(join.left(), join.right(), condition))
        .orElse(List.of());
  }

  public static List<JoinKey> of(LogicalPlan left, LogicalPlan right, Expression condition) {
    return Exprs.conjuncts(condition).stream()
        .filter(ScanFilter::isRowLocal)
        .flatMap(conjunct -> of(conjunct).stream())
        .flatMap(key -> Stream.of(key, key.mirrored()))
        .filter(key -> readsOnly(key.left, left) && readsOnly(key.right, right))
        .toList();
  }

  /** Returns the equalities that hold in every row that the join returns. */
  public static List<JoinKey> requiredBy(Join join) {
    return join.joinType() instanceof InnerLike || join.joinType() == LeftSemi$.MODULE$
        ? of(join).stream().filter(key -> key.nulls != Nulls.MATCH_ANY).toList()
        : List.of();
  }

  private static Optional<JoinKey> of(Expression conjunct) {
    if (conjunct instanceof EqualTo equal) {
      return Optional.of(new JoinKey(equal.left(), equal.right(), Nulls.NEVER_MATCH));
    }
    if (conjunct instanceof EqualNullSafe equal) {
      return Optional.of(new JoinKey(equal.left(), equal.right(), Nulls.MATCH_NULL));
    }
    return conjunct instanceof Or or
            && or.left() instanceof EqualTo equal
            && or.right() instanceof IsNull unknown
            && unknown.child().semanticEquals(equal)
        ? Optional.of(new JoinKey(equal.left(), equal.right(), Nulls.MATCH_ANY))
        : Optional.empty();
  }

  static boolean readsOnly(Expression key, LogicalPlan side) {
    return key.references().nonEmpty() && key.references().subsetOf(side.outputSet());
  }

  /** Whether this key is a range, made by {@link JoinRange#asKey}. */
  public boolean isRange() {
    return left.dataType() instanceof StructType && !(right.dataType() instanceof StructType);
  }

  public JoinKey mirrored() {
    return new JoinKey(/* left= */ right, /* right= */ left, nulls);
  }
}
