package dev.turnout.analysis;

import com.google.common.base.Suppliers;
import dev.turnout.catalyst.Nodes;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;

/** Runs a command with some work on the driver round it, and returns the command's result. */
public final class ThenExec extends Nodes.Physical {
  private static final long serialVersionUID = 1L;
  private final transient Supplier<InternalRow[]> result;

  /** Work that runs the command once, and returns its rows. */
  public interface Work {
    InternalRow[] around(Supplier<InternalRow[]> command);
  }

  public ThenExec(String label, Work work, SparkPlan command) {
    super(label, work, command);
    result = Suppliers.memoize(() -> work.around(command::executeCollect));
  }

  static ThenExec after(String label, Runnable work, SparkPlan command) {
    return new ThenExec(
        label,
        own -> {
          InternalRow[] rows = own.get();
          work.run();
          return rows;
        },
        command);
  }

  @Override
  public InternalRow[] executeCollect() {
    return result.get();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return new JavaSparkContext(sparkContext()).parallelize(List.of(executeCollect()), 1).rdd();
  }

  @Override
  public String simpleString(int maxFields) {
    return "Then " + parts().get(0);
  }
}
