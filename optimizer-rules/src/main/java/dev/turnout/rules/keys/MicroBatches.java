package dev.turnout.rules.keys;

import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.rules.plan.Plans;
import java.util.Set;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.StreamingDataSourceV2ScanRelation;

/** Knows the sources of a stream whose micro-batch has the same rows each time it is read. */
public final class MicroBatches {
  /** The sources that read by offsets alone. They are named, as Kafka's is in a jar of its own. */
  private static final Set<String> REPLAYABLE =
      Set.of(
          "org.apache.spark.sql.kafka010.KafkaMicroBatchStream",
          "org.apache.spark.sql.execution.streaming.MemoryStream",
          "org.apache.spark.sql.execution.streaming.runtime.MemoryStream",
          "org.apache.spark.sql.execution.streaming.sources.RatePerMicroBatchStream",
          "org.apache.spark.sql.execution.streaming.sources.RateStreamMicroBatchStream");

  private MicroBatches() {}

  /** Whether a streaming plan joins a static side, and reads nothing but replayable sources. */
  public static boolean mayPrune(LogicalPlan plan) {
    return plan.exists(
            node ->
                node instanceof Join join
                    && join.left().isStreaming() != join.right().isStreaming())
        && Plans.leaves(plan).stream()
            .filter(LogicalPlan::isStreaming)
            .allMatch(MicroBatches::isReplayable);
  }

  /** Whether a node is the batch of a recognised source. A source with no new rows is local. */
  public static boolean isReplayable(LogicalPlan node) {
    if (node instanceof StreamingDataSourceV2ScanRelation source) {
      // A batch in real-time mode has no end until it has run.
      return source.endOffset().isDefined()
          && REPLAYABLE.contains(source.stream().getClass().getName());
    }
    if (node instanceof LogicalRelation source) {
      return source.isStreaming()
          && source.relation() instanceof HadoopFsRelation
          && !DeltaRelations.ignoresBadFiles(source);
    }
    return node instanceof LocalRelation;
  }
}
