package dev.turnout.delta.small;

import dev.turnout.catalyst.Internals;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.delta.CurrentTransactionInfo;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.IsolationLevel;
import org.apache.spark.sql.delta.OptimisticTransaction;
import org.apache.spark.sql.delta.OptimisticTransaction$;
import org.apache.spark.sql.delta.actions.AddFile;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Tuple2;
import scala.collection.immutable.Seq;

/**
 * Delta's transaction, which lists the files that a statement reads only if another writer commits
 * first. Nothing but the check for conflicts uses that list, and the check gets the very one that
 * Delta's own command would have recorded.
 */
public final class SmallTransaction extends OptimisticTransaction {
  final DeltaSnapshot table;
  private final List<Seq<Expression>> unlistedReads = new ArrayList<>();
  private @Nullable Seq<AddFile> nextListing;

  private SmallTransaction(DeltaSnapshot table) {
    super(table.snapshot.deltaLog(), table.catalogTable, ChecksumSnapshot.standingInFor(table));
    this.table = table;
  }

  /**
   * Runs {@code work} in a new transaction, and returns its result. It is empty if the table's
   * latest version rules small writes out.
   */
  public static <T> Optional<T> run(
      DeltaLog log, Option<CatalogTable> entry, Function<SmallTransaction, Optional<T>> work) {
    return Optional.of(log.update(false, Option.empty(), entry))
        .filter(latest -> latest.version() >= 0)
        .map(latest -> new DeltaSnapshot(latest, entry))
        .filter(table -> Eligibility.objection(table).isEmpty())
        .map(SmallTransaction::new)
        .flatMap(
            own -> OptimisticTransaction$.MODULE$.withActive(own, false, () -> work.apply(own)));
  }

  /** Records a read of the files that Delta lists for some filters. */
  public void readUnlisted(Seq<Expression> filters) {
    trackReadPredicates(filters, false, true);
    unlistedReads.add(filters);
  }

  /** Runs a step of Delta's that begins by listing files, and gives it these in their place. */
  public <T> T withListing(Seq<AddFile> files, Supplier<T> step) {
    nextListing = files;
    try {
      return step.get();
    } finally {
      nextListing = null;
    }
  }

  @Override
  public Seq<AddFile> filterFiles(Seq<Expression> filters, boolean keepNumRecords) {
    Seq<AddFile> given = nextListing;
    if (given == null) {
      return super.filterFiles(filters, keepNumRecords);
    }
    nextListing = null;
    readUnlisted(filters);
    return given;
  }

  @Override
  public Tuple2<Object, CurrentTransactionInfo> checkForConflicts(
      long version, CurrentTransactionInfo attempt, int number, IsolationLevel isolation) {
    List<AddFile> read = Scalas.list(attempt.readFiles());
    for (Seq<Expression> filters : unlistedReads) {
      read.addAll(Scalas.list(table.snapshot.filesForScan(filters, true).files()));
    }
    // A later attempt is made from this one, and so has its files.
    unlistedReads.clear();
    return super.checkForConflicts(
        version, Internals.copy(attempt, "readFiles", Scalas.seq(read).toSet()), number, isolation);
  }
}
