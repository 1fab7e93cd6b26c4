package dev.turnout.delta;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.AddCDCFile;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.delta.actions.DomainMetadata;
import org.apache.spark.sql.delta.actions.RemoveFile;
import org.apache.spark.sql.delta.actions.SetTransaction;
import org.apache.spark.sql.delta.clustering.ClusteringMetadataDomain$;

/** One entry of a table's log. */
public final class Commit {
  /** A file that it adds or removes. */
  public record Change(DataFile file, boolean adds) {
    /** Compaction, for one, changes none. */
    public boolean changesRows() {
      return file.changesRows();
    }
  }

  final CommitHeader header;
  private final List<Action> actions = new ArrayList<>();
  private final List<Change> changes = new ArrayList<>();

  /** {@code canonicalPath} spells a path as snapshots do. */
  Commit(List<String> lines, long stored, UnaryOperator<String> canonicalPath) {
    CommitHeader found = CommitHeader.missing(stored);
    for (String line : lines) {
      Optional<CommitHeader> own = CommitHeader.in(line, stored);
      found = own.orElse(found);
      Action action = own.isPresent() || line.isBlank() ? null : Action.fromJson(line);
      if (action instanceof AddFile add) {
        changes.add(new Change(new DataFile(add).at(canonicalPath.apply(add.path())), true));
      } else if (action instanceof RemoveFile remove) {
        changes.add(new Change(DataFile.of(remove).at(canonicalPath.apply(remove.path())), false));
      } else if (action != null) {
        actions.add(action);
      }
    }
    header = found;
  }

  /** In the log's order. A file may be added that is live already, or removed that is not. */
  public List<Change> changes() {
    return changes;
  }

  public boolean changesRows() {
    return changes.stream().anyMatch(Change::changesRows);
  }

  /** As DESCRIBE HISTORY shows it; empty if the writer gave none. */
  public String operation() {
    return header.operation();
  }

  public boolean isBySpark() {
    return header.isBySpark();
  }

  /** Whether it sets the schema, a property or a comment. */
  public boolean changesMetadata() {
    return actions(org.apache.spark.sql.delta.actions.Metadata.class).findAny().isPresent();
  }

  /** Whether it may bring back a column's old values, where others only add a column of NULLs. */
  public boolean restoresMetadata() {
    return changesMetadata() && Set.of("RESTORE", "CLONE").contains(header.operation());
  }

  /** Whether it puts another table in this one's place, which keeps the id. */
  public boolean replacesTable() {
    return header.replacesTable()
        || (changesMetadata()
            && !restoresMetadata()
            && changes.stream().anyMatch(change -> !change.adds() && change.changesRows()));
  }

  public boolean setsTransaction(String application, long version) {
    return actions(SetTransaction.class)
        .anyMatch(set -> set.appId().equals(application) && set.version() == version);
  }

  boolean changesClustering() {
    return actions(DomainMetadata.class)
        .anyMatch(action -> action.domain().equals(ClusteringMetadataDomain$.MODULE$.domainName()));
  }

  /** The files of its change feed. */
  public Stream<String> changeFeedPaths() {
    return actions(AddCDCFile.class).map(AddCDCFile::path);
  }

  private <A extends Action> Stream<A> actions(Class<A> kind) {
    return actions.stream().filter(kind::isInstance).map(kind::cast);
  }
}
