package dev.turnout.protection;

import com.google.common.collect.Lists;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.jobs.Jobs;
import dev.turnout.support.Parallel;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.crypto.EncryptionPropertiesFactory;
import org.apache.parquet.crypto.ParquetCryptoRuntimeException;
import org.apache.parquet.crypto.keytools.PropertiesDrivenCryptoFactory;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.spark.util.SerializableConfiguration;

/** Finds the files that use Parquet's modular encryption. It needs no key. */
public final class Encryption {
  /** Past this many files, a job reads their footers faster than the driver does. */
  private static final int MAX_DRIVER_FILES = 256;

  private Encryption() {}

  /** Whether a table's properties have Delta encrypt its files. */
  public static boolean isDeclaredBy(DeltaSnapshot table) {
    return Stream.of(
            PropertiesDrivenCryptoFactory.FOOTER_KEY_PROPERTY_NAME,
            PropertiesDrivenCryptoFactory.UNIFORM_KEY_PROPERTY_NAME)
        .anyMatch(table.definition().properties()::containsKey);
  }

  /** Whether a table's properties or the session's settings suggest encrypted files. */
  public static boolean isLikelyIn(DeltaSnapshot table) {
    return isDeclaredBy(table)
        || table.hadoopConf().get(EncryptionPropertiesFactory.CRYPTO_FACTORY_CLASS_PROPERTY_NAME)
            != null;
  }

  /**
   * Returns the files that have an encrypted footer or column.
   *
   * @param ignored the physical names of top-level columns whose encryption does not count
   */
  static List<SourceFile> among(
      List<SourceFile> files, Set<String> ignored, DeltaSnapshot table, Configuration conf) {
    if (files.size() <= MAX_DRIVER_FILES) {
      return among(files, ignored, conf);
    }
    SerializableConfiguration shared = new SerializableConfiguration(conf);
    Set<String> names = Set.copyOf(ignored);
    return Jobs.collect(
        Jobs.distribute(table.session(), files, table.session().sparkContext().defaultParallelism())
            .mapPartitions(
                own -> among(Lists.newArrayList(own), names, shared.value()).iterator()));
  }

  private static List<SourceFile> among(
      List<SourceFile> files, Set<String> ignored, Configuration conf) {
    return Parallel.filter(files, file -> isEncrypted(file.input(conf), ignored));
  }

  private static boolean isEncrypted(InputFile file, Set<String> ignored) throws IOException {
    ParquetReadOptions keyless =
        ParquetReadOptions.builder(new PlainParquetConfiguration()).build();
    try (SeekableInputStream stream = file.newStream()) {
      return ParquetFileReader.readFooter(file, keyless, stream).getBlocks().stream()
          .flatMap(group -> group.getColumns().stream())
          .anyMatch(
              chunk -> chunk.isEncrypted() && !ignored.contains(chunk.getPath().toArray()[0]));
    } catch (ParquetCryptoRuntimeException needsTheFooterKey) {
      return true;
    }
  }
}
