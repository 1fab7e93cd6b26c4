package dev.turnout.analysis;

import com.google.common.base.Suppliers;
import dev.turnout.support.Nodes;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;

/** Runs a command, then some work on the driver, and returns the command's result. */
public final class ThenExec extends Nodes.Physical {
  private static final long serialVersionUID = 1L;
  private final transient Supplier<InternalRow[]> result;

  public ThenExec(String label, Runnable work, SparkPlan command) {
    super(label, work, command);
    result =
        Suppliers.memoize(
            () -> {
              InternalRow[] rows = command.executeCollect();
              work.run();
              return rows;
            });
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
