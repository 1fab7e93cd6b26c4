package dev.turnout.bench;

import com.google.common.base.Stopwatch;
import com.google.common.base.Verify;
import dev.turnout.notebooks.LocalSpark;
import dev.turnout.support.Scalas;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** An application that runs one query, with Spark's and Delta's default settings. */
public final class FirstQuery {
  /**
   * @param queryMillis from the session's creation to the query's last row
   * @param processMillis from the JVM's start to the same
   */
  record Result(double queryMillis, double processMillis, List<String> answer) {}

  private FirstQuery() {}

  /** Runs a query in a new JVM, which has this one's options and class path. */
  static Result inNewProcess(boolean withTurnout, String query, Path scratch) {
    return Scalas.io(
        () -> {
          Path output = Files.createDirectories(scratch).resolve("first-query.txt");
          List<String> command = new ArrayList<>();
          command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
          command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
          command.addAll(
              List.of(
                  "-cp",
                  System.getProperty("java.class.path"),
                  FirstQuery.class.getName(),
                  String.valueOf(withTurnout),
                  query,
                  output.toString()));
          int status = new ProcessBuilder(command).inheritIO().start().waitFor();
          Verify.verify(status == 0, "The process for %s failed.", query);
          List<String> lines = Files.readAllLines(output);
          return new Result(
              Double.parseDouble(lines.get(0)),
              Double.parseDouble(lines.get(1)),
              lines.subList(2, lines.size()));
        });
  }

  /** Takes whether to use Turnout, the query, and the file for the two times and the answer. */
  public static void main(String[] arguments) throws IOException {
    boolean withTurnout = Boolean.parseBoolean(arguments[0]);
    Path output = Path.of(arguments[2]);
    SparkSession session =
        SparkSession.builder()
            .master("local[*]")
            .config("spark.driver.host", "localhost")
            .config("spark.ui.enabled", false)
            .config("spark.sql.warehouse.dir", output.resolveSibling("warehouse").toString())
            .config(
                "spark.sql.extensions",
                LocalSpark.DELTA_EXTENSION + (withTurnout ? ",dev.turnout.TurnoutExtension" : ""))
            .config(
                "spark.sql.catalog.spark_catalog",
                withTurnout
                    ? "dev.turnout.TurnoutCatalog"
                    : "org.apache.spark.sql.delta.catalog.DeltaCatalog")
            .getOrCreate();
    Stopwatch clock = Stopwatch.createStarted();
    List<Row> rows = session.sql(arguments[1]).collectAsList();
    List<Long> millis =
        List.of(clock.elapsed().toMillis(), ManagementFactory.getRuntimeMXBean().getUptime());
    Files.write(
        output,
        Stream.concat(
                millis.stream().map(String::valueOf),
                rows.stream().map(row -> row.mkString(",")).sorted())
            .toList());
    System.exit(0);
  }
}
