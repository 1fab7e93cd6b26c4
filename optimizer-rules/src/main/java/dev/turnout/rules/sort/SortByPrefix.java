package dev.turnout.rules.sort;

import dev.turnout.domain.KeyType;
import dev.turnout.rules.aligned.SlicePartitioning;
import dev.turnout.support.Scalas;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.BitwiseXor;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SortPrefix;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SortPrefixUtils;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataTypes;

/**
 * Sorts a slice by radix on the first eight bytes of its key, and then each group of ties.
 *
 * <pre>{@code
 * Sort k, ts      ==>   SortTies k, ts
 *   Sliced k              Sort prefix(k)
 *                           Sliced k
 * }</pre>
 *
 * Spark sorts by radix only on a single number. Otherwise it compares rows all over its memory.
 *
 * <p>Sound because the prefix never falls as the key grows, so only rows that share one can be out
 * of order, and those are neighbours.
 */
public final class SortByPrefix extends Rule<SparkPlan> {
  @Override
  public SparkPlan apply(SparkPlan plan) {
    return plan.transformUp(
        Scalas.total(node -> node instanceof SortExec sort ? rewrite(sort) : node));
  }

  private static SparkPlan rewrite(SortExec sort) {
    SortOrder first = sort.sortOrder().head();
    if (sort.global()
        || !(sort.child().outputPartitioning() instanceof SlicePartitioning slices)
        || !slices.hasVariedPrefixes(first.child())) {
      return sort;
    }
    return prefix(first, sort.sortOrder().size())
        .<SparkPlan>map(
            prefix -> {
              SortOrder coarse =
                  new SortOrder(prefix, first.direction(), first.nullOrdering(), Scalas.seqOf());
              return new SortTiesExec(
                  sort.sortOrder(),
                  new SortExec(
                      Scalas.seqOf(coarse), false, sort.child(), sort.testSpillFrequency()));
            })
        .orElse(sort);
  }

  private static Optional<Expression> prefix(SortOrder first, int sortKeys) {
    if (KeyType.of(first.dataType()).kind() == KeyType.Kind.STRING) {
      // A string's prefix is unsigned.
      return Optional.of(
          new BitwiseXor(new SortPrefix(first), new Literal(Long.MIN_VALUE, DataTypes.LongType)));
    }
    return sortKeys > 1 && SortPrefixUtils.canSortFullyWithPrefix(first)
        ? Optional.of(first.child())
        : Optional.empty();
  }
}
