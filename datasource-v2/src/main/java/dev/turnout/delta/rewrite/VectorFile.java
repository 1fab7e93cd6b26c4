package dev.turnout.delta.rewrite;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Parallel;
import dev.turnout.support.Scalas;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.delta.actions.DeletionVectorDescriptor;
import org.apache.spark.sql.delta.commands.DeletionVectorWriter;
import org.apache.spark.sql.delta.deletionvectors.RoaringBitmapArray;
import org.apache.spark.sql.delta.deletionvectors.RoaringBitmapArrayFormat;
import org.apache.spark.sql.delta.storage.dv.DeletionVectorStore;
import org.apache.spark.sql.delta.storage.dv.DeletionVectorStore$;
import org.apache.spark.sql.delta.storage.dv.DeletionVectorStoreUtils;
import org.apache.spark.sql.delta.util.Utils;
import org.roaringbitmap.RoaringBitmap;
import scala.Option;
import scala.Tuple2;

/** Writes the deletion vectors of one commit, from the driver and into one file. */
public final class VectorFile {
  private VectorFile() {}

  /** Deletes the rows at some positions, and returns the vector of each file that keeps a row. */
  public static Map<DataFile, DeletionVectorDescriptor> write(
      DeltaSnapshot table, Map<DataFile, RoaringBitmap> positions) {
    Configuration conf = table.hadoopConf();
    List<DataFile> files =
        positions.keySet().stream()
            .filter(file -> keepsRows(file, Objects.requireNonNull(positions.get(file))))
            .toList();
    if (files.isEmpty()) {
      return Map.of();
    }
    List<RoaringBitmapArray> bitmaps =
        Parallel.map(
            files, file -> bitmap(file, Objects.requireNonNull(positions.get(file)), table, conf));
    DeletionVectorStore store = DeletionVectorStore$.MODULE$.createInstance(conf);
    String prefix = Utils.getRandomPrefix(Utils.getRandomPrefixLength(table.snapshot.metadata()));
    Tuple2<DeletionVectorStoreUtils.Writer, UUID> opened =
        DeletionVectorWriter.createWriter(
            store, store.pathWithFileSystem(table.location()), prefix);
    return Scalas.io(
        () -> {
          Map<DataFile, DeletionVectorDescriptor> vectors = new LinkedHashMap<>();
          try (DeletionVectorStoreUtils.Writer writer = opened._1()) {
            for (int i = 0; i < files.size(); i++) {
              byte[] bytes =
                  bitmaps.get(i).serializeAsByteArray(RoaringBitmapArrayFormat.Portable());
              vectors.put(
                  files.get(i),
                  DeletionVectorDescriptor.onDiskWithRelativePath(
                      opened._2(),
                      prefix,
                      bytes.length,
                      bitmaps.get(i).cardinality(),
                      Option.apply(writer.write(bytes).offset()),
                      Option.empty()));
            }
          }
          return vectors;
        });
  }

  private static boolean keepsRows(DataFile file, RoaringBitmap deleted) {
    return file.deletedCount() + deleted.getLongCardinality() != file.storedRows().orElseThrow();
  }

  private static RoaringBitmapArray bitmap(
      DataFile file, RoaringBitmap positions, DeltaSnapshot table, Configuration conf) {
    RoaringBitmapArray deleted = new RoaringBitmapArray();
    positions.stream().forEach(deleted::add);
    deleted.runOptimize();
    if (file.deletedRows() == null) {
      return deleted;
    }
    RoaringBitmapArray all = file.deletedRows().bitmap(conf, table.location());
    all.merge(deleted);
    return all;
  }
}
