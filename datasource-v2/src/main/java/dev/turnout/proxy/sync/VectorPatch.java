package dev.turnout.proxy.sync;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.hash.HashCode;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.rewrite.TableRewrite;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.jobs.Jobs;
import dev.turnout.read.RowOrigins;
import dev.turnout.read.SplitRows;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.roaringbitmap.RoaringBitmap;

/** Takes a few rows out of a follower by deletion vectors. It seeks them by the follower's keys. */
final class VectorPatch {
  private record Source(int file, FileSplit split) implements Serializable {}

  private record Hit(int file, long position, HashCode id) implements Serializable {}

  private VectorPatch() {}

  /**
   * Whether deletion vectors can patch these files. A vector needs its file's row count, and rows
   * must hash as they do in the primary.
   */
  static boolean suits(DeltaSnapshot follower, TableRewrite rewrite, List<DataFile> candidates) {
    return follower.definition().fingerprint() == rewrite.definition().fingerprint()
        && StoredRows.suit(follower)
        && candidates.stream().allMatch(file -> file.storedRows().isPresent());
  }

  /**
   * @param gone the {@link RowHash identity} of each row to take out
   * @param keys the values that those rows have
   */
  static void apply(
      DeltaSnapshot follower,
      TableRewrite rewrite,
      List<DataFile> candidates,
      Multiset<HashCode> gone,
      Map<Column, Domain> keys)
      throws Unproven {
    Multiset<HashCode> missing = HashMultiset.create(gone);
    Map<DataFile, RoaringBitmap> positions = new LinkedHashMap<>();
    for (Hit hit : find(follower, candidates, gone, keys)) {
      if (missing.remove(hit.id)) {
        positions
            .computeIfAbsent(candidates.get(hit.file), file -> new RoaringBitmap())
            .add(Math.toIntExact(hit.position));
      }
    }
    if (!missing.isEmpty()) {
      throw new Unproven("it lacks rows that the primary has deleted");
    }
    rewrite.removeRows(positions);
  }

  private static List<Hit> find(
      DeltaSnapshot follower,
      List<DataFile> candidates,
      Multiset<HashCode> gone,
      Map<Column, Domain> keys) {
    StructType columns = follower.schema();
    ReadPlan plan =
        ReadPlan.of(
            follower,
            columns.add(
                "_turnout_origin", new StructType().add(RowOrigins.POSITION, DataTypes.LongType)),
            keys.entrySet().stream()
                .filter(key -> !follower.isPartitionColumn(key.getKey().root()))
                .map(key -> RowFilter.of(key.getKey(), key.getValue(), RowFilter.Duty.EXACT))
                .toList());
    TableFiles files = FileLists.ofSome(follower, candidates, Set.of(), follower.zone());
    List<Source> sources =
        files.all().stream()
            .mapToObj(file -> new Source(file, StoredRows.split(plan, files, file)))
            .toList();
    int tasks = Math.min(sources.size(), follower.session().leafNodeDefaultParallelism());
    return Jobs.collect(
        Jobs.distribute(follower.session(), sources, tasks)
            .mapPartitions(own -> hits(plan, columns, own, HashMultiset.create(gone)).iterator()));
  }

  /** Finds the wanted rows. Of identical rows, it returns only as many as are to be deleted. */
  private static List<Hit> hits(
      ReadPlan plan, StructType columns, Iterator<Source> sources, Multiset<HashCode> wanted) {
    RowHash hash =
        new RowHash(
            CreateStruct.apply(
                Scalas.seq(
                    IntStream.range(0, columns.size())
                        .<Expression>mapToObj(
                            i -> new BoundReference(i, columns.apply(i).dataType(), true))
                        .toList())));
    List<Hit> hits = new ArrayList<>();
    while (sources.hasNext() && !wanted.isEmpty()) {
      Source source = sources.next();
      for (Iterator<InternalRow> rows = new SplitRows(plan, source.split); rows.hasNext(); ) {
        InternalRow row = rows.next();
        HashCode id = HashCode.fromBytes((byte[]) hash.eval(row));
        if (wanted.remove(id)) {
          hits.add(new Hit(source.file, row.getStruct(columns.size(), 1).getLong(0), id));
        }
      }
    }
    return hits;
  }
}
