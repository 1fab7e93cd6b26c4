package dev.turnout.proxy.sync;

import static org.apache.spark.sql.functions.*;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterators;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.ObjectArrays;
import com.google.common.collect.Streams;
import com.google.common.hash.HashCode;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.rewrite.TableRewrite;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.jobs.Jobs;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.expressions.Window;

/**
 * Carries updates and deletes over to a follower, with no primary key.
 *
 * <p>Rows count as a multiset of their {@link RowHash identities}. The rows of the primary's gained
 * files less those of its lost ones give each identity's net change, so rows that were only copied
 * cancel out. The new rows become a sorted batch. The lost rows are removed by {@link VectorPatch
 * deletion vectors} if they are few, and else by rewriting the files that hold them.
 */
final class RowPatch {
  private static final String ROW = "row";
  private static final String ID = "id";
  private static final String FILE = "file";
  private static final String COPIES = "copies";

  private static final int MAX_BROADCAST_IDS = 500_000;
  private static final int MAX_VECTOR_ROWS = 100_000;
  private static final int MAX_RANGES = 4_096;

  /** The assumed size of a row, used only to choose how many files to write. */
  private static final long MAX_ROW_BYTES = 1_024;

  private final DeltaSnapshot follower;
  private final TableRewrite rewrite;
  private final SortedWriter writer;

  /** The columns whose bounds can rule out files of the follower. */
  private final List<Column> keys;

  RowPatch(DeltaSnapshot primary, DeltaSnapshot follower, TableRewrite rewrite) {
    this.follower = follower;
    this.rewrite = rewrite;
    this.writer = new SortedWriter(rewrite, follower);
    this.keys =
        Stream.concat(
                writer.keyColumns().stream(),
                primary.definition().partitionColumns().stream().map(List::of))
            .distinct()
            .flatMap(path -> Column.find(path, follower.schema()).stream())
            .filter(
                key ->
                    key.type().isReliable()
                        && follower.definition().fingerprint()
                            == rewrite.definition().fingerprint())
            .toList();
  }

  void apply(ChangedRows change) throws Unproven {
    Dataset<Row> gained = hashed(change.gained());
    Dataset<Row> net = netChange(gained, hashed(change.lost()), change.isSmall());
    if (!(rewrite.mayWriteVectors() && byVectors(change, gained, net))) {
      byRewriting(change, gained, net);
    }
  }

  /**
   * Applies the change by deletion vectors. Does nothing and returns false if it is too large for
   * the driver, or the files do not suit vectors.
   */
  private boolean byVectors(ChangedRows change, Dataset<Row> gained, Dataset<Row> net)
      throws Unproven {
    int copiesAt = keys.size() + 1;
    List<InternalRow> changes =
        List.of(net.coalesce(1).queryExecution().executedPlan().executeTake(MAX_VECTOR_ROWS + 1));
    if (changes.stream().mapToLong(row -> Math.abs(row.getLong(copiesAt))).sum()
        > MAX_VECTOR_ROWS) {
      return false;
    }
    List<InternalRow> gone = changes.stream().filter(row -> row.getLong(copiesAt) < 0).toList();
    if (!gone.isEmpty()) {
      List<Domain> domains = domainsOf(gone, keys);
      List<DataFile> candidates = filesThatMayHold(domains);
      if (!VectorPatch.suits(follower, rewrite, candidates)) {
        return false;
      }
      Multiset<HashCode> ids = HashMultiset.create();
      gone.forEach(
          row -> ids.add(HashCode.fromBytes(row.getBinary(0)), (int) -row.getLong(copiesAt)));
      VectorPatch.apply(
          follower,
          rewrite,
          candidates,
          ids,
          Maps.toMap(keys, key -> domains.get(keys.indexOf(key))));
    }
    if (gone.size() < changes.size()) {
      Dataset<Row> wanted = net.where(col(COPIES).gt(0)).select(ID, COPIES);
      Dataset<Row> rows =
          change.isSmall()
              ? copies(gained.coalesce(1), wanted.coalesce(1).hint("merge"))
              : copies(gained, broadcast(wanted));
      writer.writeRun(
          rows.select(ROW + ".*"),
          Math.min(change.gainedBytes(), changes.size() * MAX_ROW_BYTES),
          SortedWriter.newRun());
    }
    return true;
  }

  private void byRewriting(ChangedRows change, Dataset<Row> gained, Dataset<Row> net)
      throws Unproven {
    Row counts =
        net.agg(count_if(col(COPIES).lt(0)), coalesce(sum(greatest(col(COPIES), lit(0L))), lit(0L)))
            .head();
    long fewer = counts.getLong(0);
    long newRows = counts.getLong(1);
    Dataset<Row> wanted = net.where(col(COPIES).gt(0)).select(ID, COPIES);
    Dataset<Row> gone = net.where(col(COPIES).lt(0));
    Dataset<Row> goneIds =
        fewer <= MAX_BROADCAST_IDS ? broadcast(gone.select(ID, COPIES)) : gone.select(ID, COPIES);

    List<DataFile> touched = List.of();
    if (fewer > 0) {
      List<DataFile> candidates = filesThatMayHold(domainsOf(gone));
      Dataset<Row> found =
          identified(rewrite.read(candidates))
              .join(goneIds, ID)
              .groupBy(ID)
              .agg(count("*").plus(first(COPIES)).as(COPIES), collect_set(FILE).as(FILE))
              .localCheckpoint();
      Row twins = found.agg(count_if(col(COPIES).geq(0)), coalesce(sum(COPIES), lit(0L))).head();
      if (twins.getLong(0) < fewer) {
        throw new Unproven("it lacks rows that the primary has deleted");
      }
      touched =
          named(
              found.select(explode(col(FILE))).distinct().as(Encoders.STRING()).collectAsList(),
              candidates);
      wanted = wanted.union(found.where(col(COPIES).gt(0)).select(ID, COPIES));
      newRows += twins.getLong(1);
    }

    Map<Boolean, List<DataFile>> inBase =
        touched.stream()
            .collect(
                Collectors.partitioningBy(
                    file -> SortedWriter.runOf(file).equals(SortedWriter.BASE)));
    List<DataFile> base = inBase.getOrDefault(true, List.of());
    if (!base.isEmpty()) {
      writer.writeInPlace(
          base,
          identified(rewrite.read(base)).join(goneIds, ID, "left_anti").select(FILE, ROW),
          SortedWriter.BASE);
    }
    List<DataFile> loose = inBase.getOrDefault(false, List.of());
    Dataset<Row> run = identified(rewrite.read(loose)).join(goneIds, ID, "left_anti").select(ROW);
    if (newRows > 0) {
      run = run.union(copies(gained.union(hashed(rewrite.read(touched))), wanted));
    }
    if (newRows > 0 || !loose.isEmpty()) {
      long bytes =
          DataFile.totalBytes(loose) + Math.min(change.gainedBytes(), newRows * MAX_ROW_BYTES);
      writer.writeRun(run.select(ROW + ".*"), bytes, SortedWriter.newRun());
    }
    rewrite.remove(touched);
  }

  private static Dataset<Row> identified(Dataset<Row> rows) {
    return hashed(rows, SortedWriter.fileOf(rows).as(FILE));
  }

  private static Dataset<Row> hashed(Dataset<Row> rows, org.apache.spark.sql.Column... more) {
    org.apache.spark.sql.Column row = struct(SortedWriter.columnsOf(rows));
    return rows.select(ObjectArrays.concat(row.as(ROW), more))
        .withColumn(ID, ExpressionUtils.column(new RowHash(UnresolvedAttribute.quoted(ROW))));
  }

  /** For each identity whose number of rows has changed: its id, its keys, and the change. */
  private Dataset<Row> netChange(Dataset<Row> gained, Dataset<Row> lost, boolean small) {
    List<org.apache.spark.sql.Column> groups = new ArrayList<>(List.of(col(ID)));
    for (Column key : keys) {
      groups.add(col(ROW + "." + key).as("key" + groups.size()));
    }
    Dataset<Row> both = gained.withColumn(COPIES, lit(1)).union(lost.withColumn(COPIES, lit(-1)));
    return (small ? both.coalesce(1) : both)
        .groupBy(Scalas.seq(groups))
        .agg(sum(COPIES).as(COPIES))
        .where(col(COPIES).notEqual(0))
        .localCheckpoint(false);
  }

  private List<Domain> domainsOf(Dataset<Row> gone) {
    List<Column> columns = keys;
    return Jobs.treeReduce(
        gone.queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitions(
                rows ->
                    Iterators.transform(
                        Iterators.partition(
                            Iterators.transform(rows, InternalRow::copy), 10 * MAX_RANGES),
                        some -> domainsOf(some, columns))),
        (a, b) ->
            Streams.zip(a.stream(), b.stream(), (x, y) -> x.union(y).coarsened(MAX_RANGES))
                .toList());
  }

  private List<DataFile> filesThatMayHold(List<Domain> domains) {
    List<DataFile> live = follower.log().liveFiles();
    TableFiles files = FileLists.ofSome(follower, live, Set.copyOf(keys), follower.zone());
    Constraint rows =
        Constraint.and(Streams.zip(keys.stream(), domains.stream(), Constraint::within).toList());
    return files.mayMatch(rows, files.all()).stream().mapToObj(live::get).toList();
  }

  /** Returns each key's domain over the rows, whose first field is the id and next are the keys. */
  private static List<Domain> domainsOf(List<InternalRow> rows, List<Column> keys) {
    List<Domain> domains = new ArrayList<>();
    for (Column key : keys) {
      int position = domains.size() + 1;
      List<Key> values =
          rows.stream()
              .filter(row -> !row.isNullAt(position))
              .map(row -> key.type().encode(row.get(position, key.type().dataType())))
              .toList();
      domains.add(Domain.of(values).withNull(values.size() < rows.size()).coarsened(MAX_RANGES));
    }
    return domains;
  }

  /**
   * Returns the candidates with these names. Returns them all if a name matches none, since Spark
   * and the log may escape a name differently.
   */
  private static List<DataFile> named(List<String> names, List<DataFile> candidates) {
    Set<String> wanted = Set.copyOf(names);
    List<DataFile> files =
        candidates.stream().filter(file -> wanted.contains(file.name())).toList();
    return files.stream().map(DataFile::name).collect(Collectors.toSet()).equals(wanted)
        ? files
        : candidates;
  }

  /** Takes the wanted number of rows of each identity from a pool that has at least as many. */
  private static Dataset<Row> copies(Dataset<Row> pool, Dataset<Row> wanted) {
    return pool.join(wanted, ID)
        .withColumn("twin", row_number().over(Window.partitionBy(ID).orderBy(ID)))
        .where(col("twin").leq(col(COPIES)))
        .select(ROW);
  }
}
