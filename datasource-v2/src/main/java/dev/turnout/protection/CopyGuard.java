package dev.turnout.protection;

import dev.turnout.delta.Definition;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Parallel;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/**
 * Decides which of a table's files may be copied into a folder. Turnout's copies are not encrypted,
 * and must be no more readable than their sources.
 */
public final class CopyGuard {
  /** Why a file may not be copied. */
  public enum Reason {
    ENCRYPTED("is encrypted"),
    RESTRICTED("has fewer readers than its copy would, by its permissions or a folder's");

    private final String text;

    Reason(String text) {
      this.text = text;
    }

    public String about(SourceFile file) {
      return "the file " + new Path(file.path()) + " " + text;
    }
  }

  private final DeltaSnapshot table;
  private final Configuration conf;
  private final Audience audience;
  private final Set<String> uncopied;

  /**
   * @param audience who can reach the folder for the copy
   * @param copied tells by its logical name whether a top-level column is read for the copy
   */
  public CopyGuard(
      DeltaSnapshot table, Audience audience, java.util.function.Predicate<String> copied) {
    this.table = table;
    this.conf = table.hadoopConf();
    this.audience = audience;
    this.uncopied =
        Arrays.stream(table.definition().schema().fields())
            .filter(column -> !copied.test(column.name()))
            .map(Definition::physicalName)
            .collect(Collectors.toSet());
  }

  /** The files that may not be copied. This reads their footers. */
  public Map<SourceFile, Reason> refused(List<SourceFile> files) {
    Map<SourceFile, Reason> refused = new LinkedHashMap<>();
    restricted(files).forEach(file -> refused.put(file, Reason.RESTRICTED));
    List<SourceFile> rest = files.stream().filter(file -> !refused.containsKey(file)).toList();
    Encryption.among(rest, uncopied, table, conf)
        .forEach(file -> refused.put(file, Reason.ENCRYPTED));
    return refused;
  }

  /** Returns the files whose permissions forbid a copy. Unlike encryption, those can change. */
  public List<SourceFile> restricted(List<SourceFile> files) {
    return Parallel.filter(files, file -> !audience.mayRead(new Path(file.path())));
  }
}
