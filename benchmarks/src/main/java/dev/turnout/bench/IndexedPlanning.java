package dev.turnout.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Verify;
import com.google.common.collect.Iterables;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.relations.DeltaRelations;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.IndexStore;
import dev.turnout.index.KeyStatistics;
import dev.turnout.index.Run;
import dev.turnout.memory.Caches;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * Planning a lookup through an index on a table of 10 TB, and on one of very many files. Only their
 * logs and manifests exist. Each manifest is that of a real index, made to claim 8 parts and its
 * own share of the files.
 */
final class IndexedPlanning {
  private static final long TABLE_BYTES = 10L << 40;
  private static final long RUN_BYTES = 1L << 30;
  private static final int PARTS_PER_RUN = 8;

  private IndexedPlanning() {}

  static void run(Bench bench) {
    long rows = bench.tables.rows();
    int runs = (int) (TABLE_BYTES / RUN_BYTES * rows / Main.FULL_ROWS);
    bench.print(
        List.of("files", "runs", "first ms", "warm ms", "ms after a commit", "more MB"),
        LongStream.of(rows / 125, rows / 10)
            .mapToObj(files -> measure(bench, files, runs))
            .toList());
  }

  private static List<String> measure(Bench bench, long files, int runs) {
    String generated = IndexScale.generate(bench, "trace_id", "chat_id", files);
    java.nio.file.Path copy = bench.scratch(UUID.randomUUID().toString());
    String table = Tables.nameOf(copy.toString());
    IntFunction<String> lookup =
        run -> "SELECT * FROM %s WHERE chat_id = '0' || sha1('%d')".formatted(table, run);
    try {
      FileUtils.copyDirectory(new File(pin(bench, generated).location().toUri()), copy.toFile());
      IndexScale.planningMillis(bench.turnout, "SELECT * FROM " + table + " WHERE chat_id > 'h'");
      long before = IndexScale.usedHeap();
      DeltaSnapshot snapshot = pin(bench, table);
      plantIndex(bench, snapshot, copy.resolve(TableStorage.HIDDEN_FOLDER).toFile(), runs);
      double first =
          Bench.Timing.of(() -> IndexStore.list(snapshot).names()).millis()
              + IndexScale.planningMillis(bench.turnout, lookup.apply(0));
      IndexScale.medianOf(
          100, run -> IndexScale.planningMillis(bench.turnout, lookup.apply(100 + run)));
      double warm =
          IndexScale.medianOf(
              41, run -> IndexScale.planningMillis(bench.turnout, lookup.apply(run)));
      Verify.verify(
          bench
              .turnout
              .sql(lookup.apply(0))
              .queryExecution()
              .executedPlan()
              .toString()
              .contains("access=fetch"));
      double megabytes = (IndexScale.usedHeap() - before) / 1e6;
      double afterCommit =
          IndexScale.medianOf(
              9,
              run -> {
                IndexScale.commitFile(copy, snapshot, run);
                return IndexScale.planningMillis(bench.turnout, lookup.apply(run));
              });
      return DoubleStream.of((double) files, runs, first, warm, afterCommit, megabytes)
          .mapToObj("%,.0f"::formatted)
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      Caches.clear();
    }
  }

  private static DeltaSnapshot pin(Bench bench, String table) {
    return DeltaRelations.pin(
        (LogicalRelation)
            bench.stock.table(table).queryExecution().analyzed().collectLeaves().head());
  }

  private static void plantIndex(Bench bench, DeltaSnapshot table, File folder, int runs)
      throws IOException {
    java.nio.file.Path small = bench.scratch(UUID.randomUUID().toString());
    String name = Tables.nameOf(small.toString());
    bench.turnout.sql(
        "CREATE TABLE %s USING delta AS SELECT '' AS trace_id, '0' || sha1(string(id)) AS chat_id FROM range(0, 100000, 1, 1)"
            .formatted(name));
    bench.turnout.sql(
        "CREATE INDEX by_chat ON %s (chat_id) OPTIONS (erasure = 'turnout')".formatted(name));
    File built = small.resolve(TableStorage.HIDDEN_FOLDER).toFile();
    FileUtils.copyFileToDirectory(new File(built, "by_chat.index"), folder);
    File manifest =
        Iterables.getOnlyElement(FileUtils.listFiles(built, new String[] {"run"}, false));
    ObjectMapper json = new ObjectMapper();
    Run model = json.readValue(new GZIPInputStream(new FileInputStream(manifest)), Run.class);

    TableFiles files = FileLists.whole(table);
    int[] numbers = files.all().stream().toArray();
    for (int run = 0; run < runs; run++) {
      int[] own =
          Arrays.copyOfRange(
              numbers,
              (int) ((long) numbers.length * run / runs),
              (int) (numbers.length * (run + 1L) / runs));
      Run made =
          like(
              model,
              Arrays.stream(own).mapToLong(files::identity).sorted().toArray(),
              Arrays.stream(own).mapToLong(files::rows).sum());
      json.writeValue(
          new GZIPOutputStream(
              new FileOutputStream(
                  new File(folder, manifest.getName().replace(model.id(), made.id())))),
          made);
    }
  }

  /** A run of unique keys, none of which another run has. */
  private static Run like(Run model, long[] identities, long rows) {
    IntFunction<String> key =
        number ->
            HexFormat.of()
                .formatHex("0%x%039d".formatted(number, 0).getBytes(StandardCharsets.UTF_8));
    long each = rows / PARTS_PER_RUN;
    List<Run.Part> parts =
        IntStream.range(0, PARTS_PER_RUN)
            .mapToObj(
                part ->
                    new Run.Part(
                        "part-" + UUID.randomUUID() + ".parquet",
                        24 * each,
                        each,
                        0,
                        key.apply(2 * part),
                        key.apply(2 * part + 1)
                            .replaceFirst("..$", "7a")
                            .replaceFirst("^(....)..", "$17a"),
                        List.of("0", "0"),
                        (int) (each / 800),
                        List.of()))
            .toList();
    long[] hashes =
        new SplittableRandom(identities[0])
            .longs(32, 0, Long.MAX_VALUE / rows * 32)
            .sorted()
            .toArray();
    return new Run(
        UUID.randomUUID().toString(),
        model.schema(),
        model.zone(),
        identities,
        model.partitions(),
        model.failed(),
        model.erased(),
        parts,
        model.sortedBy(),
        new KeyStatistics(
            rows,
            Map.of(),
            1,
            hashes,
            rows,
            Objects.requireNonNull(model.statistics()).quantiles()));
  }
}
