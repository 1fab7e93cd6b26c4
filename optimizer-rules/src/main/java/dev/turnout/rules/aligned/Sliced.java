package dev.turnout.rules.aligned;

import dev.turnout.catalyst.Nodes;
import dev.turnout.rules.plan.ScanChain;
import dev.turnout.scan.Slicing;
import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.math.BigInt;

/** Marks rows that are still in the tasks of a sliced scan. */
public final class Sliced extends Nodes.Logical {
  private final Seq<Expression> keys;
  private final Slicing slicing;
  private final LogicalPlan child;

  /** {@code keys} are the sliced column and then the slicing's order, over the child's output. */
  public Sliced(Seq<Expression> keys, Slicing slicing, LogicalPlan child) {
    super(keys, slicing, child);
    this.keys = keys;
    this.slicing = slicing;
    this.child = child;
  }

  /** Returns the chain with its scan reading all its files in one task. */
  static Sliced inOneTask(ScanChain chain) {
    return new Sliced(
        Scalas.seqOf(),
        Slicing.SINGLE,
        chain.with(chain.scan().plan().sliced(Slicing.SINGLE, chain.scan().plan().fixedRoute())));
  }

  /**
   * Caps the size of a one-task scan, which seeks few rows. Spark joins single tasks without a
   * shuffle only if it takes them to be small.
   */
  @Override
  public Statistics stats() {
    Statistics whole = child.stats();
    BigInt most = BigInt.apply((Long) conf().getConf(SQLConf.MAX_SINGLE_PARTITION_BYTES()) / 4);
    return keys.isEmpty() && whole.sizeInBytes().compare(most) > 0
        ? new Statistics(most, Option.empty(), whole.attributeStats(), false)
        : whole;
  }

  /** Returns the physical form of this node. */
  public SparkPlan plan(SparkPlan plannedChild) {
    return new SlicedExec(keys, slicing, plannedChild);
  }
}
