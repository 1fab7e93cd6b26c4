package dev.turnout.delta.small;

import dev.turnout.support.Scalas;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.files.TahoeBatchFileIndex;
import scala.collection.immutable.Seq;

/**
 * All the files of a small write's target. Nobody lists them, so only Turnout's scan reads them.
 */
public final class UnlistedFiles extends TahoeBatchFileIndex {
  private final long bytes;

  UnlistedFiles(SmallTransaction transaction) {
    super(
        transaction.table.session(),
        "search",
        Scalas.seqOf(),
        transaction.deltaLog(),
        transaction.table.location(),
        transaction.snapshot(),
        false);
    bytes = transaction.table.bytes();
  }

  /** Fails, so that Delta's scan can never take this for an empty table. */
  @Override
  public Seq<AddFile> matchingFiles(Seq<Expression> partitionFilters, Seq<Expression> dataFilters) {
    throw new IllegalStateException("Only Turnout's scan reads the target of a small write.");
  }

  @Override
  public long sizeInBytes() {
    return bytes;
  }
}
