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
  /** A file that the commit adds or removes. */
  public record Change(DataFile file, boolean adds) {
    /** Whether the action changes the table's rows. A compaction's actions do not. */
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

  /**
   * Returns the added and removed files in the log's order. A commit may add a file that is already
   * live, or remove one that is not.
   */
  public List<Change> changes() {
    return changes;
  }

  public boolean changesRows() {
    return changes.stream().anyMatch(Change::changesRows);
  }

  /** Returns the operation as DESCRIBE HISTORY shows it, or "" if the writer gave none. */
  public String operation() {
    return header.operation();
  }

  public boolean isBySpark() {
    return header.isBySpark();
  }

  /** Whether the commit sets the schema, a property or a comment. */
  public boolean changesMetadata() {
    return actions(org.apache.spark.sql.delta.actions.Metadata.class).findAny().isPresent();
  }

  /**
   * Whether the commit restores metadata, which may bring back a column's old values. Other commits
   * can only add a column of NULLs.
   */
  public boolean restoresMetadata() {
    return changesMetadata() && Set.of("RESTORE", "CLONE").contains(header.operation());
  }

  /** Whether the commit replaces the table's contents with another's, even if the id stays. */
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

  /** Returns the paths of the commit's change feed files. */
  public Stream<String> changeFeedPaths() {
    return actions(AddCDCFile.class).map(AddCDCFile::path);
  }

  <A extends Action> Stream<A> actions(Class<A> kind) {
    return actions.stream().filter(kind::isInstance).map(kind::cast);
  }
}
