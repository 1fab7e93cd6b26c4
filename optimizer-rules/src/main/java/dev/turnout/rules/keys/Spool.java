package dev.turnout.rules.keys;

import dev.turnout.cost.CostModel;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a plan whose size is unknown, evaluated once. Tasks store them, and few enough rows
 * then move to the driver. Only those give keys: an executor may lose its rows, and the plan may
 * give others when it runs again.
 */
public final class Spool extends Captured<Spool.Contents> implements KeySource {
  /**
   * Where the rows ended up.
   *
   * @param held the rows and their keys, or null if they are too many for the driver
   */
  public record Contents(RDD<InternalRow> rows, HeldRows.@Nullable Contents held) {}

  private final CostModel costs;
  private final KeySummary.Limits limits;

  public Spool(CostModel costs, KeySummary.Limits limits) {
    this.costs = costs;
    this.limits = limits;
  }

  @Override
  protected DataType resultType() {
    return DataTypes.BooleanType;
  }

  @Override
  protected Contents collect(SparkPlan input, List<Expression> keys) {
    RDD<InternalRow> rows = input.execute();
    if (rows.getNumPartitions() > costs.maxSpooledTasks()) {
      return new Contents(rows, null);
    }
    JavaSparkContext spark = new JavaSparkContext(rows.context());
    int columns = input.output().size();
    JavaRDD<byte[]> blocks =
        rows.toJavaRDD()
            .mapPartitions(RowBlocks::pack)
            .setName("Turnout spool")
            .persist(StorageLevel.MEMORY_AND_DISK());
    boolean isStored = false;
    try {
      Optional<List<InternalRow>> few =
          RowBlocks.fetch(blocks, columns).filter(all -> all.size() <= limits.exactKeys());
      if (few.isPresent()) {
        return new Contents(
            spark.parallelize(few.get(), 1).rdd(),
            new HeldRows.Contents(
                few.get(), OuterKeys.summarize(few.get().iterator(), keys, limits)));
      }
      releaseAfterQuery(blocks);
      isStored = true;
      return new Contents(
          blocks.flatMap(block -> RowBlocks.unpack(block, columns).iterator()).rdd(), null);
    } finally {
      if (!isStored) {
        blocks.unpersist(false);
      }
    }
  }

  /** Frees the blocks when the query ends. Outside a query, Spark does once the plan is garbage. */
  private static void releaseAfterQuery(JavaRDD<byte[]> blocks) {
    SparkContext spark = blocks.context();
    String query = spark.getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
    if (query == null) {
      return;
    }
    long id = Long.parseLong(query);
    SparkListener release =
        new SparkListener() {
          @Override
          public void onOtherEvent(SparkListenerEvent event) {
            if (event instanceof SparkListenerSQLExecutionEnd end && end.executionId() == id) {
              spark.removeSparkListener(this);
              blocks.unpersist(false);
            }
          }
        };
    spark.addSparkListener(release);
    // A subquery outlives a query that fails elsewhere, and would wait for its end for ever.
    if (SQLExecution.getQueryExecution(id) == null) {
      spark.removeSparkListener(release);
      blocks.unpersist(false);
    }
  }

  @Override
  protected List<InternalRow> result(Contents contents) {
    return List.of(new GenericInternalRow(new Object[] {true}));
  }

  /** Returns what the driver holds, or empty if the rows are too many or yet to come. */
  Optional<HeldRows.Contents> held() {
    return value().map(Contents::held);
  }

  @Override
  public Optional<List<KeySummary>> summaries() {
    return held().map(HeldRows.Contents::keys);
  }
}
