package dev.turnout.delta;

import java.io.Serializable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.delta.actions.DeletionVectorDescriptor;
import org.apache.spark.sql.delta.deletionvectors.RoaringBitmapArray;
import org.apache.spark.sql.delta.deletionvectors.StoredBitmap$;
import org.apache.spark.sql.delta.storage.dv.DeletionVectorStore$;

/** A file's deletion vector. */
public record DeletedRows(DeletionVectorDescriptor descriptor) implements Serializable {

  public String id() {
    return descriptor.uniqueId();
  }

  public long count() {
    return descriptor.cardinality();
  }

  /** Reads the positions of the deleted rows in their file, ascending. */
  public long[] load(Configuration conf, Path table) {
    return bitmap(conf, table).toArray();
  }

  RoaringBitmapArray bitmap(Configuration conf, Path table) {
    return StoredBitmap$.MODULE$
        .create(descriptor, table)
        .load(DeletionVectorStore$.MODULE$.createInstance(conf));
  }
}
