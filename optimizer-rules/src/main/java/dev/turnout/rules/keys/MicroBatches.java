package dev.turnout.rules.keys;

import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.rules.plan.Plans;
import dev.turnout.support.Scalas;
import java.util.Set;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.TextBasedFileFormat;
import org.apache.spark.sql.execution.datasources.v2.StreamingDataSourceV2ScanRelation;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Knows the sources of a stream whose micro-batch gains no row when it is read again. */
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
          && REPLAYABLE.contains(source.stream().getClass().getName())
          // Otherwise Kafka's reader passes over offsets that a later read may find.
          && "true"
              .equalsIgnoreCase(source.relation().options().getOrDefault("failOnDataLoss", "true"));
    }
    if (node instanceof LogicalRelation source) {
      return source.isStreaming()
          && source.relation() instanceof HadoopFsRelation files
          && files.fileFormat().getClass().getName().startsWith("org.apache.spark.sql.")
          && !DeltaRelations.ignoresBadFiles(source)
          && !showsCorruptRecords(source, files);
    }
    return node instanceof LocalRelation;
  }

  /** Whether a record counts as corrupt depends on the columns read, and a copy reads fewer. */
  private static boolean showsCorruptRecords(LogicalRelation source, HadoopFsRelation files) {
    String name =
        new CaseInsensitiveStringMap(Scalas.javaMap(files.options()))
            .getOrDefault("columnNameOfCorruptRecord", source.conf().columnNameOfCorruptRecord());
    return files.fileFormat() instanceof TextBasedFileFormat
        && files.dataSchema().exists(field -> field.name().equalsIgnoreCase(name));
  }
}
