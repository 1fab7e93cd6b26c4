package dev.turnout.delta.dml;

import dev.turnout.catalyst.Nodes;
import java.util.function.Supplier;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.command.RunnableCommand;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.collection.immutable.Map;
import scala.collection.immutable.Seq;

/** Stands for one of Delta's commands in a physical plan, so that Turnout's work can run it. */
public final class WriteExecution extends Nodes.Command implements RunnableCommand {
  /** The command, kept out of the tree, and the name under which it shows. */
  public record Original(RunnableCommand command, String name) {}

  final LogicalPlan command;
  private final Original original;
  private final Seq<Attribute> output;
  private final Supplier<Seq<Row>> work;

  public WriteExecution(Original original, Seq<Attribute> output, Supplier<Seq<Row>> work) {
    super(original, output, work);
    this.command = (LogicalPlan) original.command;
    this.original = original;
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
    return original.command.metrics();
  }

  @Override
  public String nodeName() {
    return original.name;
  }

  @Override
  public String simpleString(int maxFields) {
    return command.simpleString(maxFields);
  }
}
