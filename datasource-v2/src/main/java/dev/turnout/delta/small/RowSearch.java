package dev.turnout.delta.small;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Runs the queries by which a small write finds its rows. Each is empty if the write is large. */
public interface RowSearch {
  /** Whether a source has few rows by its plan, and may be evaluated again if they are long. */
  boolean hasFewRows(LogicalPlan source);

  /** Evaluates a MERGE's source, and returns its rows. */
  Optional<List<InternalRow>> rowsOf(Dataset<Row> source);

  /** Runs a query over {@link UnlistedFiles} that gives the columns of {@link Matches}. */
  Optional<Matches> matchesOf(Dataset<Row> query, boolean needsValues);
}
