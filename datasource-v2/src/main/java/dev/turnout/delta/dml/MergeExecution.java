package dev.turnout.delta.dml;

import dev.turnout.catalyst.Nodes;
import java.util.function.Supplier;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.execution.command.RunnableCommand;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.collection.immutable.Map;
import scala.collection.immutable.Seq;

/** Stands for a MERGE in a physical plan, so that Turnout's own work can surround it. */
public final class MergeExecution extends Nodes.Command implements RunnableCommand {
  final Merge merge;
  private final Seq<Attribute> output;
  private final Supplier<Seq<Row>> work;

  public MergeExecution(Merge merge, Seq<Attribute> output, Supplier<Seq<Row>> work) {
    super(merge, output, work);
    this.merge = merge;
    this.output = output;
    this.work = work;
  }

  @Override
  public Seq<Row> run(SparkSession session) {
    return work.get();
  }

  @Override
  public Seq<Attribute> output() {
    return output;
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }

  @Override
  public Map<String, SQLMetric> metrics() {
    return merge.command.metrics();
  }

  @Override
  public String nodeName() {
    return merge.name();
  }

  @Override
  public String simpleString(int maxFields) {
    return merge.command.simpleString(maxFields);
  }
}
