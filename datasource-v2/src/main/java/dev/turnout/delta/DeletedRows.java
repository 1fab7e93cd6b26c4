package dev.turnout.delta;

import dev.turnout.support.Bitmaps;
import java.io.Serializable;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.delta.actions.DeletionVectorDescriptor;
import org.apache.spark.sql.delta.deletionvectors.RoaringBitmapArray;
import org.apache.spark.sql.delta.deletionvectors.RoaringBitmapArrayFormat$;
import org.apache.spark.sql.delta.deletionvectors.StoredBitmap$;
import org.apache.spark.sql.delta.storage.dv.DeletionVectorStore$;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** A file's deletion vector. */
public record DeletedRows(DeletionVectorDescriptor descriptor) implements Serializable {
  public String id() {
    return descriptor.uniqueId();
  }

  public long count() {
    return descriptor.cardinality();
  }

  /** Reads the positions of the deleted rows in their file. */
  public Roaring64NavigableMap load(Configuration conf, Path table) {
    byte[] stored =
        bitmap(conf, table).serializeAsByteArray(RoaringBitmapArrayFormat$.MODULE$.Portable());
    // Delta puts a magic number before Roaring's portable format.
    return Bitmaps.parse(Arrays.copyOfRange(stored, Integer.BYTES, stored.length));
  }

  public RoaringBitmapArray bitmap(Configuration conf, Path table) {
    return StoredBitmap$.MODULE$
        .create(descriptor, table)
        .load(DeletionVectorStore$.MODULE$.createInstance(conf));
  }
}
