package dev.turnout.notebooks;

import com.google.common.collect.Sets;
import dev.turnout.read.TaskReader;
import dev.turnout.scan.exec.OwnScan;
import dev.turnout.scan.exec.ScanMetrics;
import dev.turnout.support.Scalas;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.metric.SQLMetric;

/** What an executed plan read and shuffled. */
public final class Scans {
  private Scans() {}

  /** Every operator once, through adaptive stages and subqueries. */
  public static List<SparkPlan> operators(SparkPlan plan) {
    Set<SparkPlan> seen = Sets.newIdentityHashSet();
    List<SparkPlan> all = new ArrayList<>();
    Deque<SparkPlan> pending = new ArrayDeque<>(List.of(plan));
    while (!pending.isEmpty()) {
      SparkPlan next = pending.removeFirst();
      if (seen.add(next)) {
        all.add(next);
        pending.addAll(Scalas.list(next.children()));
        pending.addAll(Scalas.list(next.subqueries()));
        if (next instanceof AdaptiveSparkPlanExec adaptive) {
          pending.add(adaptive.executedPlan());
        } else if (next instanceof QueryStageExec stage) {
          pending.add(stage.plan());
        }
      }
    }
    return all;
  }

  /** The EXPLAIN lines of Turnout's scans. */
  public static List<String> lines(SparkPlan plan) {
    return operators(plan).stream()
        .flatMap(
            node ->
                node instanceof BatchScanExec exec && exec.scan() instanceof OwnScan scan
                    ? scan.explain().stream()
                    : Stream.empty())
        .toList();
  }

  public static long files(SparkPlan plan) {
    return sum(plan, BatchScanExec.class, ScanMetrics.FILES_READ)
        - sum(plan, BatchScanExec.class, TaskReader.FILES_OUTRANKED)
        + sum(plan, FileSourceScanExec.class, "numFiles");
  }

  /** The size of the files that were opened. */
  public static long bytes(SparkPlan plan) {
    return sum(plan, BatchScanExec.class, ScanMetrics.BYTES_READ)
        + sum(plan, FileSourceScanExec.class, "filesSize");
  }

  /** The rows that were decoded in full. */
  public static long rows(SparkPlan plan) {
    return sum(plan, BatchScanExec.class, TaskReader.ROWS_READ)
        + sum(plan, FileSourceScanExec.class, "numOutputRows");
  }

  public static long shuffleBytes(SparkPlan plan) {
    return sum(plan, ShuffleExchangeExec.class, "shuffleBytesWritten");
  }

  private static long sum(SparkPlan plan, Class<?> kind, String metric) {
    return operators(plan).stream()
        .filter(kind::isInstance)
        .flatMap(node -> Scalas.optional(node.metrics().get(metric)).stream())
        .mapToLong(SQLMetric::value)
        .sum();
  }
}
