package dev.turnout.scan.exec;

import com.google.common.collect.Streams;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.files.TableFiles;
import dev.turnout.read.MetricValue;
import dev.turnout.read.TaskReader;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomSumMetric;

/** The scan's SQL metrics. */
public final class ScanMetrics {
  public static final String FILES_READ = "filesRead";
  public static final String FILES_SKIPPED = "filesSkipped";
  public static final String BYTES_READ = "bytesRead";
  public static final String BYTES_SKIPPED = "bytesSkipped";
  public static final String RUNTIME_KEYS = "runtimeKeys";

  /** What was read of indexes before the scan's tasks began, on the driver or in a job. */
  public static final String SEARCH_BYTES = "searchBytes";

  /** What the UI calls {@link #BYTES_READ}. Advice finds it in event logs by this text. */
  public static final String FILE_BYTES_LABEL = "bytes in files read";

  /** What the UI calls the bytes read from a table, before its name. Advice relies on it too. */
  public static final String TABLE_BYTES_LABEL = "bytes read from table ";

  private ScanMetrics() {}

  /** A plain sum. */
  public static final class Sum extends CustomSumMetric {
    private final String name;
    private final String description;

    /** Spark's UI calls this constructor to add up the tasks' values. */
    public Sum() {
      this("", "");
    }

    Sum(String name, String description) {
      this.name = name;
      this.description = description;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public String description() {
      return description;
    }
  }

  static CustomMetric[] declare(LayoutSet source) {
    Stream<Sum> common =
        Stream.of(
            new Sum(FILES_READ, "number of files read"),
            new Sum(FILES_SKIPPED, "number of files skipped"),
            new Sum(BYTES_READ, FILE_BYTES_LABEL),
            new Sum(TaskReader.TABLE_BYTES, TABLE_BYTES_LABEL + source.table().sql()),
            new Sum(BYTES_SKIPPED, "bytes in files skipped"),
            new Sum(RUNTIME_KEYS, "number of run-time keys"),
            new Sum(
                TaskReader.FILES_OUTRANKED, "number of those files outranked, and so not opened"),
            new Sum(TaskReader.ROWS_TESTED, "number of rows tested by the filter's own columns"),
            new Sum(TaskReader.ROWS_READ, "number of rows decoded"),
            new Sum(SEARCH_BYTES, "bytes read from indexes before the tasks"),
            new Sum(TaskReader.INDEX_BYTES, "bytes read from indexes in the tasks"));
    Stream<Sum> routes =
        source.paths().stream()
            .map(AccessPath::target)
            .distinct()
            .filter(target -> source.isProxy())
            .map(target -> new Sum(routedTo(target), "routed to " + target.name()));
    Stream<Sum> indexes =
        source.paths().stream()
            .flatMap(path -> path.indexes().stream())
            .map(view -> view.index().name())
            .distinct()
            .map(name -> new Sum(readThrough(name), "read through index " + name));
    return Streams.concat(common, routes, indexes).toArray(CustomMetric[]::new);
  }

  static CustomMetric[] ofSummary(DeltaSnapshot table, String index) {
    return new CustomMetric[] {
      new Sum(FILES_READ, "number of parts read"),
      new Sum(BYTES_READ, "bytes in parts read"),
      new Sum(TaskReader.ROWS_READ, "number of entries decoded"),
      new Sum(TaskReader.INDEX_BYTES, "bytes read from indexes in the tasks"),
      new Sum(TaskReader.TABLE_BYTES, "bytes read of deleted rows in " + table.sql()),
      new Sum(readThrough(index), "read through index " + index)
    };
  }

  static List<MetricValue> report(LayoutSet source, Execution execution) {

    Target target = execution.route().target();

    long files = Selection.fileCount(execution.selections());
    long bytes = Selection.bytes(execution.selections());
    List<MetricValue> values =
        new ArrayList<>(
            List.of(
                new MetricValue(FILES_READ, files),
                new MetricValue(
                    FILES_SKIPPED,
                    Selection.total(execution.selections(), TableFiles::tableFiles) - files),
                new MetricValue(BYTES_READ, bytes),
                new MetricValue(
                    BYTES_SKIPPED,
                    Selection.total(execution.selections(), TableFiles::tableBytes) - bytes),
                new MetricValue(SEARCH_BYTES, execution.searchBytes()),
                new MetricValue(RUNTIME_KEYS, execution.keyCount())));
    if (source.isProxy()) {
      values.add(new MetricValue(routedTo(target), 1));
    }
    execution
        .indexes()
        .forEach(view -> values.add(new MetricValue(readThrough(view.index().name()), 1)));
    return values;
  }

  static String readThrough(String index) {
    return "index:" + index;
  }

  private static String routedTo(Target target) {
    return "routedTo:" + target.name();
  }
}
