package dev.turnout.advice;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Streams;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.rules.plan.Need;
import dev.turnout.rules.plan.Workload;
import dev.turnout.scan.exec.ScanMetrics;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.util.QuotingUtils;

/**
 * Finds the scans of Delta tables in a plan as an event log holds it, with Turnout or without, and
 * what their filters and joins could use. What is not recognised counts for nothing.
 */
final class LoggedPlan {
  /** The metrics that count an operator's rows. */
  static final Set<String> ROW_COUNTS = Set.of("number of output rows", "shuffle records written");

  private static final Set<String> FILE_BYTES =
      Set.of("size of files read", ScanMetrics.FILE_BYTES_LABEL);

  /** The operators that may lie between a scan and its filter. */
  private static final Pattern PASSES_ROWS =
      Pattern.compile("Filter|Project|ColumnarToRow|InputAdapter|WholeStageCodegen.*");

  private static final Pattern DELTA_FILES =
      Pattern.compile("(?:PreparedDeltaFileIndex|Tahoe\\w+)(?:\\(1 paths\\))?\\[(.+)]");
  private static final Pattern JOIN =
      Pattern.compile("\\w+Join\\S* \\[(.*?)], \\[(.*?)], (\\w+)", Pattern.DOTALL);

  /** A scan, with the bytes of the files that it opened. */
  private record Read(DeltaSnapshot table, long bytes, LoggedColumns columns, Set<Need> needs) {}

  private final JsonNode root;
  private final Map<Long, Long> metrics;
  private final Function<String, Optional<SampledTable>> tables;

  /** By the accumulator of their bytes, since the plan repeats a scan whose rows are reused. */
  private final Map<Long, Read> reads = new HashMap<>();

  LoggedPlan(
      JsonNode root, Map<Long, Long> metrics, Function<String, Optional<SampledTable>> tables) {
    this.root = root;
    this.metrics = metrics;
    this.tables = tables;
  }

  List<Workload.Scan> scans() {
    readsUnder(root, List.of());
    return reads.values().stream()
        .filter(read -> !read.needs.isEmpty())
        .flatMap(
            read ->
                Workload.Scan.of(read.table, read.bytes, read.columns.names(), read.needs).stream())
        .toList();
  }

  /** Returns the scans below a node, given the conditions of the filters right above it. */
  private List<Read> readsUnder(JsonNode node, List<String> filters) {
    String name = node.path("nodeName").asText();
    String text = node.path("simpleString").asText();
    List<String> below = new ArrayList<>(PASSES_ROWS.matcher(name).matches() ? filters : List.of());
    if (name.equals("Filter")) {
      below.add(StringUtils.substringAfter(text, " "));
    }
    List<List<Read>> sides = new ArrayList<>();
    for (JsonNode child : node.path("children")) {
      // The children after the first may be subqueries.
      sides.add(readsUnder(child, sides.isEmpty() ? below : List.of()));
    }
    Matcher join = JOIN.matcher(text);
    if (sides.size() >= 2 && join.lookingAt()) {
      String type = join.group(3);
      if (!Set.of("RightOuter", "FullOuter").contains(type)) {
        noteJoin(node.path("children").path(0), join.group(2), sides.get(1));
      }
      if (Set.of("Inner", "LeftSemi", "RightOuter").contains(type)) {
        noteJoin(node.path("children").path(1), join.group(1), sides.get(0));
      }
    }
    return Stream.concat(read(node, filters).stream(), sides.stream().flatMap(List::stream))
        .toList();
  }

  private Optional<Read> read(JsonNode node, List<String> filters) {
    Long accumulator = accumulatorOf(node, FILE_BYTES).orElse(null);
    if (accumulator == null) {
      return Optional.empty();
    }
    return tableOf(node)
        .map(SampledTable::snapshot)
        .map(
            table ->
                reads.computeIfAbsent(
                    accumulator,
                    unused -> {
                      LoggedColumns columns =
                          new LoggedColumns(
                              table.schema(), node.path("simpleString").asText(), filters);
                      return new Read(
                          table,
                          Objects.requireNonNull(metrics.get(accumulator)),
                          columns,
                          new HashSet<>(columns.lookups()));
                    }));
  }

  private Optional<SampledTable> tableOf(JsonNode scan) {
    String node = scan.path("nodeName").asText();
    if (node.startsWith("BatchScan")) {
      return Streams.stream(scan.path("metrics"))
          .map(metric -> metric.path("name").asText())
          .filter(label -> label.startsWith(ScanMetrics.TABLE_BYTES_LABEL))
          .findAny()
          .map(label -> label.substring(ScanMetrics.TABLE_BYTES_LABEL.length()))
          .flatMap(tables);
    }
    Matcher location = DELTA_FILES.matcher(scan.path("metadata").path("Location").asText());
    if (!location.matches()) {
      return Optional.empty();
    }
    return Optional.of(StringUtils.substringAfter(node, "Scan parquet ").strip())
        .filter(name -> !name.isEmpty())
        .flatMap(tables)
        .or(() -> tables.apply("delta." + QuotingUtils.quoteIdentifier(location.group(1))));
  }

  /** Notes that the rows of a join's outer side could prune the scans that have its inner keys. */
  private void noteJoin(JsonNode outer, String innerKeys, List<Read> inner) {
    OptionalLong rows = rowsOf(outer);
    for (Read read : inner) {
      if (rows.isPresent()
          && CostModel.of(read.table.session())
              .outerPays((double) bytesUnder(outer), (double) read.bytes, true)) {
        read.columns
            .among(innerKeys)
            .forEach(
                key -> read.needs.add(new Need.Join(key, Need.OuterRows.of(rows.getAsLong()))));
      }
    }
  }

  /** Returns the count of the nearest operator that has one, since those above add no rows. */
  private OptionalLong rowsOf(JsonNode top) {
    for (JsonNode node = top; !node.isMissingNode(); node = node.path("children").path(0)) {
      Long rows = accumulatorOf(node, ROW_COUNTS).map(metrics::get).orElse(null);
      if (rows != null) {
        return OptionalLong.of(rows);
      }
    }
    return OptionalLong.empty();
  }

  private long bytesUnder(JsonNode node) {
    return accumulatorOf(node, FILE_BYTES).map(metrics::get).orElse(0L)
        + Streams.stream(node.path("children")).mapToLong(this::bytesUnder).sum();
  }

  /** Returns the accumulator of a node's metric that has one of some names, and a value. */
  private Optional<Long> accumulatorOf(JsonNode node, Set<String> names) {
    return Streams.stream(node.path("metrics"))
        .filter(metric -> names.contains(metric.path("name").asText()))
        .map(metric -> metric.path("accumulatorId").asLong())
        .filter(metrics::containsKey)
        .findFirst();
  }
}
