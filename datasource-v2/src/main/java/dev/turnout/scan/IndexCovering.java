package dev.turnout.scan;

import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Coverage;
import dev.turnout.index.Index;
import dev.turnout.index.IndexSearch;
import dev.turnout.index.Run;
import dev.turnout.index.RunRows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Reads an index that holds every needed column as a sorted layout of the files that it covers, and
 * the table's other files beside it. The reader drops the entries of rows that the snapshot lacks.
 */
public record IndexCovering(Target target, IndexSearch search) implements AccessPath {
  @Override
  public List<IndexSearch> indexes() {
    return List.of(search);
  }

  /** A key's rows lie together. */
  @Override
  public long rowsForOneTask() {
    return 200_000;
  }

  @Override
  public boolean produces(StructType columns) {
    return columns.forall(column -> search.index().held().getFieldIndex(column.name()).isDefined());
  }

  @Override
  public List<Selection> select(ScanRequest request, Set<Column> columns) {
    Selection own = IndexFetch.within(request, target.select(request, columns).get(0), indexes());
    TableFiles files = own.files();
    Index index = search.index();
    Coverage coverage =
        search.coverage(
            files,
            new StructType(
                Arrays.stream(request.output().fieldNames())
                    .map(index.held()::apply)
                    .toArray(StructField[]::new)));
    if (!files.isComplete()
        || !coverage.covered().intersects(own.chosen())
        || coverage.runs().stream().anyMatch(run -> run.files().length > RunRows.MAX_FILES)) {
      return List.of(own);
    }
    Map<Column, Domain> domains = own.rows().domains();
    List<String> lines = List.of(IndexFetch.line(search, "covering", coverage, files));
    List<Selection> parts = new ArrayList<>();
    for (Run run : coverage.runs()) {
      Map.Entry<TableFiles, BitSet> held =
          RunRows.partsOf(
              search,
              run,
              target.table(),
              domains.getOrDefault(index.leading().column(), Domain.ALL),
              request.zone());
      parts.add(
          new Selection(
              held.getKey(),
              held.getValue(),
              own.rows(),
              new Selection.Indexed(
                  Map.of(),
                  () -> new RunRows(index, run, coverage, files, own.chosen(), domains),
                  lines)));
    }
    parts.add(own.keep(coverage.uncovered(own.chosen())));
    return parts;
  }

  @Override
  public Optional<String> objection(ScanRequest request, Supplier<List<Selection>> selected) {
    if (!IndexFetch.isKeyed(this, request) && request.layouts().index() == null) {
      return Optional.of("nothing constrains its leading key");
    }
    return Optional.of("it covers none of the files that may match")
        .filter(why -> selected.get().size() == 1);
  }

  @Override
  public String name() {
    return "index " + search.index().name();
  }
}
