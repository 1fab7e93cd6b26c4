package dev.turnout.notebooks;

import com.google.common.base.Stopwatch;
import dev.turnout.catalyst.Script;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.commons.text.WordUtils;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.ToPrettyString;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.command.ExplainCommand;
import scala.Option;

/** Runs a script's statements in turn, and prints each with its rows, route and time. */
public final class ScriptRunner {
  private static final int MAX_ROWS = 50;
  private static final int MAX_CELL_WIDTH = 80;

  private final SparkSession spark;
  private final PrintStream out;
  private final PrintStream err;

  public ScriptRunner(SparkSession spark, PrintStream out, PrintStream err) {
    this.spark = spark;
    this.out = out;
    this.err = err;
  }

  /** Stops at the first failure, and returns whether there was none. */
  public boolean run(String name, List<Script.Part> script) {
    Comparisons comparisons = new Comparisons(spark);
    for (Script.Part part : script) {
      switch (part.kind()) {
        case PROSE -> out.println(part.text() + "\n");
        case FOREIGN ->
            err.printf(
                "%s:%d: skipped a %s cell, since only SQL runs here.%n",
                name, part.line(), part.text());
        case STATEMENT -> {
          try {
            execute(part.text());
            comparisons.measureIfMarked(part.text());
          } catch (Exception failure) {
            err.printf(
                "%s:%d: this statement failed:%n%s%n%s%n",
                name, part.line(), part.text().indent(4), message(failure));
            return false;
          }
        }
      }
    }
    comparisons.table().ifPresent(out::println);
    return true;
  }

  private void execute(String statement) {
    out.println("sql> " + statement.replace("\n", "\n     ") + ";");
    Stopwatch clock = Stopwatch.createStarted();
    Dataset<Row> result = readable(spark.sql(statement));
    List<String> notes = new ArrayList<>();
    if (result.queryExecution().logical() instanceof ExplainCommand) {
      out.println(result.head().getString(0).strip());
    } else if (!result.schema().isEmpty()) {
      // Running the text form lets one execution give both the rows and the metrics.
      Dataset<Row> text = result.limit(MAX_ROWS + 1).toDF(positions(result)).select(asText(result));
      List<Row> rows = text.collectAsList();
      out.print(TextTable.of(List.of(result.columns()), cells(rows)));
      notes.add(
          rows.size() > MAX_ROWS
              ? "first " + MAX_ROWS + " rows"
              : rows.size() + (rows.size() == 1 ? " row" : " rows"));
      SparkPlan plan = text.queryExecution().executedPlan();
      Scans.lines(plan).forEach(out::println);
      if (Scans.files(plan) > 0) {
        notes.add("files read: " + Scans.files(plan));
      }
    }
    notes.add(clock.elapsed().toMillis() + " ms");
    out.println("(" + String.join(", ", notes) + ")\n");
  }

  /** OPTIMIZE returns some thirty numbers in one cell. */
  private static Dataset<Row> readable(Dataset<Row> result) {
    return result.queryExecution().logical().nodeName().equals("OptimizeTableCommand")
        ? result.selectExpr(
            "metrics.numFilesRemoved AS files_before", "metrics.numFilesAdded AS files_after")
        : result;
  }

  /** A result may have two columns of one name. */
  private static String[] positions(Dataset<Row> result) {
    return IntStream.range(0, result.columns().length)
        .mapToObj(i -> "c" + i)
        .toArray(String[]::new);
  }

  private static org.apache.spark.sql.Column[] asText(Dataset<Row> result) {
    return Arrays.stream(positions(result))
        .map(
            name ->
                ExpressionUtils.column(
                    new ToPrettyString(UnresolvedAttribute.quoted(name), Option.empty())))
        .toArray(org.apache.spark.sql.Column[]::new);
  }

  private static List<List<String>> cells(List<Row> rows) {
    return rows.stream()
        .limit(MAX_ROWS)
        .map(
            row ->
                IntStream.range(0, row.size())
                    .mapToObj(
                        i ->
                            row.size() == 1
                                ? row.getString(i)
                                : WordUtils.wrap(row.getString(i), MAX_CELL_WIDTH, "\n", true))
                    .toList())
        .toList();
  }

  /** Without the plan that Spark appends, or the stack of a failed task. */
  private static String message(Exception failure) {
    if (failure instanceof AnalysisException analysis) {
      return analysis.getSimpleMessage();
    }
    Throwable cause =
        failure.getCause() != null && String.valueOf(failure.getMessage()).contains("\n\tat ")
            ? failure.getCause()
            : failure;
    return Objects.requireNonNullElse(cause.getMessage(), cause.toString());
  }
}
