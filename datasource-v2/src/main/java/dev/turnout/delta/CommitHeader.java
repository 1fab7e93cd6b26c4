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

  /** Parses a line of a log entry as a header, or returns empty if it is another action. */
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

  /** Whether Delta's own library for Spark made the commit. */
  boolean isBySpark() {
    String engine = info.path("engineInfo").asText();
    return engine.startsWith("Apache-Spark/") || engine.startsWith("Databricks-Runtime/");
  }

  /** Whether the commit adopts existing files, as CLONE and CONVERT do. */
  boolean importsFiles() {
    return Set.of("CLONE", "CONVERT").contains(operation());
  }

  boolean replacesTable() {
    return operation().contains("REPLACE TABLE") || operation().equals("CLONE");
  }

  /** Returns a time by which the commit's files were written, on the writer's and store's clock. */
  long latestWrite() {
    // Some stores keep whole seconds.
    return LongMath.saturatedAdd(Math.max(stored, info.path("timestamp").asLong()), 1_000);
  }

  /** Returns the earlier of the writer's and the store's time, since a copy is stored later. */
  public long earliestTime() {
    return Math.min(stored, info.path("timestamp").asLong(stored));
  }

  /** Returns the table's ZORDER columns after this commit, or empty if it leaves them alone. */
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
