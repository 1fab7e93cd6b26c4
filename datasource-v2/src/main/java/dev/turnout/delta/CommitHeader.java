package dev.turnout.delta;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.google.common.collect.Streams;
import com.google.common.math.LongMath;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What a commit says of itself. The protocol lets its {@code commitInfo} hold any JSON, or be left
 * out, so nothing here expects a form.
 *
 * @param stored when the log entry was written, by the storage's clock
 */
public record CommitHeader(JsonNode info, long stored) {
  private static final String FIELD = "commitInfo";
  private static final ObjectMapper JSON = new ObjectMapper();

  /** The header that a line of a log entry is, if it is one. */
  static Optional<CommitHeader> in(String line, long stored) {
    return Optional.of(line)
        .filter(text -> text.contains(FIELD))
        .map(text -> parse(text).get(FIELD))
        .filter(info -> !info.isNull())
        .map(info -> new CommitHeader(info, stored));
  }

  static CommitHeader missing(long stored) {
    return new CommitHeader(MissingNode.getInstance(), stored);
  }

  String operation() {
    return info.path("operation").asText();
  }

  /** Whether Delta's own library for Spark made it. */
  boolean isBySpark() {
    String engine = info.path("engineInfo").asText();
    return engine.startsWith("Apache-Spark/") || engine.startsWith("Databricks-Runtime/");
  }

  /** Whether it lists files that were written for something else. */
  boolean importsFiles() {
    return Set.of("CLONE", "CONVERT").contains(operation());
  }

  boolean replacesTable() {
    return operation().contains("REPLACE TABLE") || operation().equals("CLONE");
  }

  /** No file that it adds was written after this, by the writer's clock or the storage's. */
  long latestWrite() {
    // Some stores keep whole seconds.
    return LongMath.saturatedAdd(Math.max(stored, info.path("timestamp").asLong()), 1_000);
  }

  /** When it was made, by the writer's clock or the storage's. A copy has a later stored time. */
  public long earliestTime() {
    return Math.min(stored, info.path("timestamp").asLong(stored));
  }

  /** The ZORDER columns that it leaves the table with, if it decides them. */
  Optional<List<String>> zOrder() {
    if (replacesTable()) {
      return Optional.of(List.of());
    }
    JsonNode names = info.path("operationParameters").path("zOrderBy");
    JsonNode list = names.isTextual() ? parse(names.asText()) : names;
    return operation().equals("OPTIMIZE") && !list.isEmpty()
        ? Optional.of(Streams.stream(list).map(JsonNode::asText).toList())
        : Optional.empty();
  }

  private static JsonNode parse(String text) {
    try {
      return JSON.readTree(text);
    } catch (JsonProcessingException anotherWritersFormat) {
      return MissingNode.getInstance();
    }
  }
}
