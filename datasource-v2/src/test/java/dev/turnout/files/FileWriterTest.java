package dev.turnout.files;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Map;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class FileWriterTest {
  private static final Map<String, String> SPARKS_KEYS =
      Map.of("org.apache.spark.version", "4.1.2");
  private static final String PARQUET_JAVA = "parquet-mr version 1.16.0 (build 402c38)";

  private static FileWriter of(@Nullable String library, Map<String, String> keys) {
    return FileWriter.of(new FileMetaData(new MessageType("m"), keys, library));
  }

  @Test
  void sparkIsKnownByItsLibraryAndItsKeyTogether() {
    assertEquals(FileWriter.SPARK, of(PARQUET_JAVA, SPARKS_KEYS));
    assertEquals(FileWriter.SPARK, of("parquet-mr version 1.13.1-amzn-0 (build 1)", SPARKS_KEYS));
    assertEquals(FileWriter.LOCATES_PAGES, of(PARQUET_JAVA, Map.of()));
    assertEquals(FileWriter.LOCATES_PAGES, of("parquet-cpp-arrow version 24.0.0", SPARKS_KEYS));
  }

  @Test
  void lookalikesAreUnknown() {
    assertEquals(FileWriter.UNKNOWN, of("parquet-mr version 1.13.10-SNAPSHOT", SPARKS_KEYS));
    assertEquals(FileWriter.UNKNOWN, of("parquet-mr compatible Photon version 0.2", SPARKS_KEYS));
    assertEquals(FileWriter.UNKNOWN, of("parquet-mr-trino version 440", Map.of()));
    assertEquals(FileWriter.UNKNOWN, of(null, Map.of()));
  }
}
