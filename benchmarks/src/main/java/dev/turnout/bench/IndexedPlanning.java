package dev.turnout.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Verify;
import com.google.common.collect.Iterables;
import dev.turnout.delta.DeltaRelations;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.TableStorage;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.IndexStore;
import dev.turnout.index.Run;
import dev.turnout.support.Memory;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * Planning a lookup through an index on a table of very many files. Only its log exists, so it gets
 * a small table's index, whose manifest is made to claim every file, and a part for each hundred.
 */
final class IndexedPlanning {
  private IndexedPlanning() {}

  static void run(Bench bench) {
    long files = bench.tables.rows() / 10;
    String table = IndexScale.generate(bench, "trace_id", "chat_id", files);
    IntFunction<String> lookup =
        run -> "SELECT * FROM %s WHERE chat_id = '0' || sha1('%d')".formatted(table, run);
    DeltaSnapshot snapshot =
        DeltaRelations.pin(
            (LogicalRelation)
                bench.stock.table(table).queryExecution().analyzed().collectLeaves().head());
    File folder = new File(snapshot.location().toUri().getPath(), TableStorage.HIDDEN_FOLDER);
    FileUtils.deleteQuietly(folder);
    Memory.clear();
    IndexScale.planningMillis(bench.turnout, "SELECT * FROM " + table + " WHERE chat_id > 'h'");
    long before = IndexScale.usedHeap();
    try {
      plantIndex(bench, snapshot, folder);
      double cold = IndexScale.planningMillis(bench.turnout, lookup.apply(0));
      double warm =
          IndexScale.medianOf(
              21, run -> IndexScale.planningMillis(bench.turnout, lookup.apply(run)));
      Verify.verify(
          bench
              .turnout
              .sql(lookup.apply(0))
              .queryExecution()
              .executedPlan()
              .toString()
              .contains("access=fetch"));
      bench.print(
          List.of("files", "first ms", "warm ms (goal: 100)", "more MB (goal: 100)"),
          List.of(
              DoubleStream.of((double) files, cold, warm, (IndexScale.usedHeap() - before) / 1e6)
                  .mapToObj("%,.0f"::formatted)
                  .toList()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      FileUtils.deleteQuietly(folder);
      Memory.clear();
    }
  }

  private static void plantIndex(Bench bench, DeltaSnapshot table, File folder) throws IOException {
    java.nio.file.Path small = bench.scratch(UUID.randomUUID().toString());
    String name = Tables.nameOf(small.toString());
    bench.turnout.sql(
        "CREATE TABLE %s USING delta AS SELECT '' AS trace_id, '0' || sha1(string(id)) AS chat_id FROM range(0, 100000, 1, 1)"
            .formatted(name));
    bench.turnout.sql(
        "CREATE INDEX by_chat ON %s (chat_id) OPTIONS (erasure = 'turnout')".formatted(name));
    FileUtils.copyDirectory(
        small.resolve(TableStorage.HIDDEN_FOLDER).toFile(),
        folder,
        file -> !file.getName().endsWith(".crc"));
    File manifest =
        Iterables.getOnlyElement(FileUtils.listFiles(folder, new String[] {"run"}, false));
    ObjectMapper json = new ObjectMapper();
    Run run = json.readValue(new GZIPInputStream(new FileInputStream(manifest)), Run.class);
    TableFiles files = FileLists.whole(table);
    long[] identities = files.all().stream().mapToLong(files::identity).sorted().toArray();
    List<Run.Part> parts = new ArrayList<>(run.parts());
    for (int part = 0; part < identities.length / 100; part++) {
      String key =
          HexFormat.of().formatHex("1%040d".formatted(part).getBytes(StandardCharsets.UTF_8));
      parts.add(new Run.Part("part-" + UUID.randomUUID() + ".parquet", 1, 1, 0, 1, key, key));
    }
    json.writeValue(
        new GZIPOutputStream(new FileOutputStream(manifest)),
        new Run(
            run.id(),
            run.schema(),
            run.zone(),
            identities,
            run.partitions(),
            run.failed(),
            run.erased(),
            parts));
    IndexStore.list(table);
  }
}
