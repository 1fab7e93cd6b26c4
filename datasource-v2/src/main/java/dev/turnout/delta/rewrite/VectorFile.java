package dev.turnout.delta.rewrite;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.delta.actions.DeletionVectorDescriptor;
import org.apache.spark.sql.delta.commands.DeletionVectorWriter;
import org.apache.spark.sql.delta.deletionvectors.RoaringBitmapArray;
import org.apache.spark.sql.delta.deletionvectors.RoaringBitmapArrayFormat;
import org.apache.spark.sql.delta.storage.dv.DeletionVectorStore;
import org.apache.spark.sql.delta.storage.dv.DeletionVectorStore$;
import org.apache.spark.sql.delta.storage.dv.DeletionVectorStoreUtils;
import scala.Option;
import scala.Tuple2;

/** Writes the deletion vectors of one commit, from the driver and into one file. */
final class VectorFile {
  private VectorFile() {}

  /** Writes the vectors, and returns the new entry of each file that still has a live row. */
  static List<DataFile> write(DeltaSnapshot table, Map<DataFile, List<Long>> positions) {
    Configuration conf = table.hadoopConf();
    DeletionVectorStore store = DeletionVectorStore$.MODULE$.createInstance(conf);
    Tuple2<DeletionVectorStoreUtils.Writer, UUID> opened =
        DeletionVectorWriter.createWriter(store, store.pathWithFileSystem(table.location()), "");
    return Scalas.io(
        () -> {
          List<DataFile> withFewerRows = new ArrayList<>();
          try (DeletionVectorStoreUtils.Writer writer = opened._1()) {
            positions.forEach(
                (file, rows) -> {
                  RoaringBitmapArray deleted =
                      file.deletedRows() == null
                          ? new RoaringBitmapArray()
                          : file.deletedRows().bitmap(conf, table.location());
                  rows.forEach(deleted::add);
                  if (deleted.cardinality() < file.storedRows().orElseThrow()) {
                    byte[] bytes =
                        deleted.serializeAsByteArray(RoaringBitmapArrayFormat.Portable());
                    DeletionVectorDescriptor vector =
                        DeletionVectorDescriptor.onDiskWithRelativePath(
                            opened._2(),
                            "",
                            bytes.length,
                            deleted.cardinality(),
                            Option.apply(writer.write(bytes).offset()),
                            Option.empty());
                    withFewerRows.add(
                        new DataFile(file.action().removeRows(vector, true, true)._1()));
                  }
                });
          }
          return withFewerRows;
        });
  }
}
