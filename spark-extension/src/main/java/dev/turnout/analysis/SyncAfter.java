package dev.turnout.analysis;

import com.google.common.collect.Lists;
import dev.turnout.support.CaseClass;
import dev.turnout.support.Scalas;
import dev.turnout.table.Followers;
import dev.turnout.table.ProxyTable;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.command.RunnableCommand;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/** Runs some commands, syncs the followers of some proxies, and returns the last one's result. */
public final class SyncAfter extends LogicalPlan implements RunnableCommand, CaseClass {
  private final List<ProxyTable> proxies;
  private final Seq<LogicalPlan> steps;

  public SyncAfter(List<ProxyTable> proxies, Seq<LogicalPlan> steps) {
    this.proxies = proxies;
    this.steps = steps;
  }

  /** {@code command}, once the followers have caught up. */
  static LogicalPlan before(List<ProxyTable> proxies, LogicalPlan command) {
    return new SyncAfter(
        List.of(),
        Scalas.seqOf(new SyncAfter(proxies, Scalas.seqOf(new OneRowRelation())), command));
  }

  /** Spark runs a command's children first, in order, so by now each is only its result. */
  @Override
  public Seq<Row> run(org.apache.spark.sql.SparkSession session) {
    List<Row> result =
        Dataset$.MODULE$.ofRows((SparkSession) session, steps.last()).collectAsList();
    proxies.forEach(proxy -> new Followers(proxy).syncOrWarn());
    return Scalas.seq(result);
  }

  @Override
  public Seq<Attribute> output() {
    return steps.last().output();
  }

  @Override
  public Seq<LogicalPlan> children() {
    return steps;
  }

  @Override
  public LogicalPlan withNewChildrenInternal(IndexedSeq<LogicalPlan> children) {
    return new SyncAfter(proxies, children);
  }

  @Override
  public Seq<scala.Enumeration.Value> nodePatterns() {
    return Scalas.seqOf(TreePattern.COMMAND());
  }

  /** Scala's initialiser for the field behind {@link #nodePatterns}, which only Scala calls. */
  @Override
  public void org$apache$spark$sql$catalyst$plans$logical$Command$_setter_$nodePatterns_$eq(
      Seq<scala.Enumeration.Value> patterns) {}

  @Override
  public org.apache.spark.sql.catalyst.plans.logical.Statistics stats() {
    return RunnableCommand.super.stats();
  }

  @Override
  public String simpleString(int maxFields) {
    return "SyncAfter " + Lists.transform(proxies, ProxyTable::name);
  }

  @Override
  public List<?> parts() {
    return List.of(proxies, steps);
  }

  @Override
  public boolean equals(Object other) {
    return hasPartsOf(other);
  }

  @Override
  public int hashCode() {
    return steps.hashCode();
  }
}
