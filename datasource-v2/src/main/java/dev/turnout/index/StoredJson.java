package dev.turnout.index;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Preconditions;
import com.google.common.io.ByteStreams;
import dev.turnout.memory.Caches;
import dev.turnout.support.Scalas;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/**
 * Reads and writes definitions and manifests. Anyone who can write to a table's folder can edit
 * them, so what is read is bounded in size and checked, and throws if it is not well formed.
 */
public final class StoredJson {
  static final int MAX_DEFINITION_BYTES = 256 << 10;

  /** The most JSON in all of one table's manifests. Parsed, it can take several times that. */
  static final long MAX_MANIFEST_BYTES = Math.min(Caches.BUDGET_BYTES / 8, 1 << 30);

  /** Schemas of 10,000 columns fit. */
  private static final int MAX_SCHEMA_LENGTH = 4 << 20;

  private static final ObjectMapper JSON =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  private StoredJson() {}

  static IndexDefinition definition(byte[] stored, String name) throws IOException {
    IndexDefinition index = JSON.readValue(stored, IndexDefinition.class);
    Preconditions.checkArgument(
        index != null && name.equals(index.name()) && index.isWellFormed(),
        "it is not the definition of an index %s",
        name);
    return index;
  }

  /**
   * Parses a manifest. Reading to the end checks gzip's checksum, so a manifest counts whole or not
   * at all.
   *
   * @param allowance the JSON that may yet be read, which this lowers
   */
  static Run manifest(byte[] stored, String id, AtomicLong allowance) throws IOException {
    long length;
    try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(stored))) {
      length = ByteStreams.exhaust(ByteStreams.limit(in, Math.max(0, allowance.get()) + 1));
    }
    if (allowance.addAndGet(-length) < 0) {
      allowance.addAndGet(length);
      throw new IOException("the table's manifests are too large for this driver's memory");
    }
    Run run = JSON.readValue(new GZIPInputStream(new ByteArrayInputStream(stored)), Run.class);
    Preconditions.checkArgument(
        run != null && id.equals(run.id()) && run.isWellFormed(),
        "it is not the manifest of a run %s",
        id);
    return run;
  }

  /**
   * Parses a schema, replacing each user-defined type by its stored type. Spark would otherwise
   * load the class that the JSON names.
   */
  static StructType schema(String json) {
    Preconditions.checkArgument(json.length() <= MAX_SCHEMA_LENGTH, "its schema is too large");
    return (StructType)
        DataType.fromJson(withoutClasses(Scalas.io(() -> JSON.readTree(json)), 0).toString());
  }

  private static JsonNode withoutClasses(JsonNode type, int depth) {
    Preconditions.checkArgument(depth < 100, "its schema is nested too deeply");
    if (type.path("type").asText().equals("udt")) {
      return withoutClasses(type.path("sqlType"), depth + 1);
    }
    if (type instanceof ObjectNode parts) {
      for (String part : List.of("type", "elementType", "keyType", "valueType")) {
        if (parts.has(part)) {
          parts.set(part, withoutClasses(parts.get(part), depth + 1));
        }
      }
      parts.path("fields").forEach(field -> withoutClasses(field, depth));
    }
    return type;
  }

  public static byte[] bytesOf(Run run) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    JSON.writeValue(new GZIPOutputStream(bytes), run);
    return bytes.toByteArray();
  }

  public static byte[] bytesOf(IndexDefinition index) throws IOException {
    return JSON.writeValueAsBytes(index);
  }
}
