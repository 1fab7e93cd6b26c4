package dev.turnout.advice;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.turnout.rules.plan.Workload;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Follows Spark's events, and adds each SQL execution's scans to a workload. It goes by the last
 * plan and its metrics, since a log has no SQL text for a job that uses DataFrames.
 */
final class EventLog {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Pattern EVENT = Pattern.compile("\\{\"Event\":\"(?:[\\w.]*\\.)?(\\w+)\"");

  private final Workload workload;
  private final Map<String, Optional<SampledTable>> tables = new HashMap<>();

  /** The plans of the executions that have not ended, by their ids. */
  private final Map<Long, JsonNode> running = new HashMap<>();

  /** The metrics of those executions, by the ids of their accumulators. */
  private final Map<Long, Long> metrics = new HashMap<>();

  private long executions;

  EventLog(Workload workload) {
    this.workload = workload;
  }

  long executions() {
    return executions;
  }

  /** Reads a log, or the next file of a rolling one. */
  void read(BufferedReader lines) throws IOException {
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      Matcher event = EVENT.matcher(line);
      try {
        if (event.lookingAt()) {
          follow(event.group(1), line);
        }
      } catch (JacksonException cutShort) {
        // The log of a running or a killed application ends inside an event.
      }
    }
  }

  private void follow(String kind, String line) throws JacksonException {
    switch (kind) {
      case "SparkListenerLogStart" -> finish();
      case "SparkListenerSQLExecutionStart", "SparkListenerSQLAdaptiveExecutionUpdate" -> {
        JsonNode event = JSON.readTree(line);
        running.put(event.path("executionId").asLong(), event.path("sparkPlanInfo"));
      }
      case "SparkListenerDriverAccumUpdates" -> {
        for (JsonNode update : JSON.readTree(line).path("accumUpdates")) {
          measure(update.path(0), update.path(1));
        }
      }
      case "SparkListenerStageCompleted" -> {
        for (JsonNode metric : JSON.readTree(line).path("Stage Info").path("Accumulables")) {
          if (LoggedPlan.ROW_COUNTS.contains(metric.path("Name").asText())) {
            measure(metric.path("ID"), metric.path("Value"));
          }
        }
      }
      case "SparkListenerSQLExecutionEnd" -> end(JSON.readTree(line).path("executionId").asLong());
      default -> {}
    }
  }

  private void measure(JsonNode accumulator, JsonNode value) {
    metrics.merge(accumulator.asLong(), value.asLong(), Math::max);
  }

  private void end(long execution) {
    JsonNode plan = running.remove(execution);
    if (plan != null) {
      executions++;
      new LoggedPlan(plan, metrics, name -> tables.computeIfAbsent(name, SampledTable::open))
          .scans()
          .forEach(workload::add);
    }
    if (running.isEmpty()) {
      metrics.clear();
    }
  }

  /** Ends an application's log, with the executions that were still running. */
  void finish() {
    List.copyOf(running.keySet()).forEach(this::end);
    metrics.clear();
  }
}
