package dev.turnout.index;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.ImmutableList;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.support.Bitmaps;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;

class StoredJsonTest {
  private static final String ID = "0d6c06b0-5ec2-4843-8423-805043ae3fc9";
  private static final KeyType KEY = KeyType.of(DataTypes.LongType);
  private static final IndexDefinition DEFINITION =
      new IndexDefinition(
          3, ID, "i", "lower(a), b", List.of("c"), "auto", List.of("m"), "any", "sorted");
  private static final Run RUN =
      new Run(
          ID,
          new StructType().add("k", DataTypes.LongType).add(Index.FILE).add(Index.POSITION).json(),
          "",
          new long[] {-4, 9},
          new long[] {1, 2},
          Set.of(0),
          Map.of(1, new Run.Erased("v", Bitmaps.bytesOf(Bitmaps.range(2, 4)), null)),
          List.of(
              new Run.Part(
                  "part-" + ID + ".parquet", 100, 5, 1, "1", "7", List.of("0", "3"), 1, List.of())),
          List.of("k"),
          new KeyStatistics(
              3, Map.of("7", 2L), 1, new long[] {5, 6, 8}, 2, List.of(List.of("1", "7"))));

  @Test
  void aDefinitionStoresTheDocumentedFieldsAlone() throws IOException {
    assertEquals(
        List.of("format", "id", "name", "keys", "include", "upkeep", "meanings", "erasure", "kind"),
        ImmutableList.copyOf(
            new ObjectMapper().readTree(StoredJson.bytesOf(DEFINITION)).fieldNames()));
  }

  /** What a hand might put in place of one JSON value. */
  private static final List<String> VALUES =
      List.of(
          "null",
          "-1",
          "0",
          "2147483648",
          "1e400",
          "[]",
          "[null]",
          "{}",
          "\"\"",
          "\"../x\"",
          "\"/tmp/x\"",
          "\"s3a://bucket/x\"",
          "[".repeat(5_000),
          "\"" + "(".repeat(9_000) + "\"");

  private static final Pattern VALUE =
      Pattern.compile("\"(\\\\.|[^\"\\\\])*\"|-?\\d+|\\[[^\\[\\]]*\\]");

  private static String mutated(String json, Random random) {
    String text = json;
    for (int edits = 1 + random.nextInt(2); edits > 0 && !text.isEmpty(); edits--) {
      List<java.util.regex.MatchResult> values = VALUE.matcher(json).results().toList();
      java.util.regex.MatchResult value = values.get(random.nextInt(values.size()));
      int at = random.nextInt(text.length());
      text =
          switch (random.nextInt(5)) {
            case 0 -> text.substring(0, at);
            case 1 ->
                text.substring(0, at) + (char) (32 + random.nextInt(95)) + text.substring(at + 1);
            default -> text.replace(value.group(), VALUES.get(random.nextInt(VALUES.size())));
          };
    }
    return text;
  }

  private static byte[] zipped(String json) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(bytes)) {
      out.write(json.getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }

  private static Run manifest(String json) throws IOException {
    return StoredJson.manifest(zipped(json), ID, new AtomicLong(1 << 20));
  }

  private static <T> Optional<T> attempt(Callable<T> read) {
    try {
      return Optional.of(read.call());
    } catch (Exception refused) {
      return Optional.empty();
    }
  }

  @Test
  void anEditedDefinitionIsRefusedOrNamesNoPath() throws IOException {
    String json = new String(StoredJson.bytesOf(DEFINITION), UTF_8);
    assertEquals(DEFINITION, StoredJson.definition(json.getBytes(UTF_8), "i"));
    Random random = new Random(1);
    int accepted = 0;
    for (int round = 0; round < 3_000; round++) {
      byte[] edited = mutated(json, random).getBytes(UTF_8);
      IndexDefinition read = attempt(() -> StoredJson.definition(edited, "i")).orElse(null);
      if (read != null) {
        accepted++;
        assertEquals(read.id(), UUID.fromString(read.id()).toString());
        assertTrue(
            !read.hasKnownFormat()
                || (read.keys().length() < 9_000
                    && read.include().stream().allMatch(Objects::nonNull)));
      }
    }
    assertTrue(accepted > 100 && accepted < 2_000, "accepted " + accepted);
  }

  @Test
  void anEditedManifestIsRefusedOrCanBeUsedWithoutFailing() throws IOException {
    String json = new ObjectMapper().writeValueAsString(RUN);
    assertTrue(RunKeys.of(manifest(json), List.of(KEY)).isPresent());
    Random random = new Random(2);
    int accepted = 0;
    for (int round = 0; round < 3_000; round++) {
      String edited = mutated(json, random);
      Run read =
          attempt(() -> manifest(edited))
              .filter(run -> RunKeys.of(run, List.of(KEY)).isPresent())
              .orElse(null);
      if (read != null) {
        accepted++;
        assertTrue(read.memoryBytes() >= 0);
        read.erased().keySet().forEach(place -> read.hasPartition(place, read.files()[place]));
        RunKeys keys = RunKeys.of(read, List.of(KEY)).orElseThrow();
        assertTrue(
            keys.histogram(0).orElseThrow().share(new Domain.Range(new Key.Num(2), null)) >= 0);
        for (int number = 0; number < read.parts().size(); number++) {
          Run.Part part = read.parts().get(number);
          assertEquals(new Path("/run"), new Path("/run", part.name()).getParent());
          assertEquals(part.rows() > 0, keys.mayHold(number, List.of(Domain.ALL)));
        }
      }
    }
    assertTrue(accepted > 100 && accepted < 2_000, "accepted " + accepted);
  }

  @Test
  void aSmallFileThatUnzipsToMuchIsRefused() throws IOException {
    String json = new ObjectMapper().writeValueAsString(RUN);
    assertThrows(IOException.class, () -> manifest(" ".repeat(1 << 20) + json));
    AtomicLong shared = new AtomicLong(json.length() + 10);
    StoredJson.manifest(zipped(json), ID, shared);
    assertThrows(IOException.class, () -> StoredJson.manifest(zipped(json), ID, shared));
  }

  @Test
  void aSchemaLoadsNoClass() {
    String type = "{'type':'udt','class':'no.Such','pyClass':null,'sqlType':'long'}";
    String json =
        "{'type':'struct','fields':[{'name':'u','nullable':true,'metadata':{},'type':{'type':'array','containsNull':true,'elementType':%s}}]}";
    StructType read = StoredJson.schema(json.formatted(type).replace('\'', '"'));
    assertEquals("struct<u:array<bigint>>", read.catalogString());
    assertFalse(read.json().contains("udt"));
  }
}
