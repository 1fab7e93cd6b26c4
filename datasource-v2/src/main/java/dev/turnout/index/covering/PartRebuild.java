package dev.turnout.index.covering;

import com.google.common.collect.Comparators;
import com.google.common.collect.Iterables;
import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import dev.turnout.domain.Column;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.index.Index;
import dev.turnout.index.Run;
import dev.turnout.index.build.EntrySorter;
import dev.turnout.index.build.PartWriter;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.IndexEntries;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Makes a lost part again in the task that needs it. A part holds the entries of its run from its
 * own first up to the next part's, so this costs one scan of the run's files.
 */
final class PartRebuild implements Serializable {
  private static final long serialVersionUID = 1L;

  private final PartWriter writer;
  private final List<Run.Part> parts;

  PartRebuild(Index index, Run run) {
    writer = PartWriter.of(index);
    parts = run.parts();
  }

  /** Writes the entries that belong to one part to a local file, deleted when the task ends. */
  FileSplit write(String name, Iterator<InternalRow> entries, Configuration conf, IndexEntries run)
      throws IOException {
    int part = Iterables.indexOf(parts, own -> own.name().equals(name));
    List<KeyType> types = Lists.transform(writer.keys(), Column::type);
    List<@Nullable Key> from = parts.get(part).startOf(types);
    List<@Nullable Key> until = part + 1 < parts.size() ? parts.get(part + 1).startOf(types) : null;
    Comparator<Iterable<@Nullable Key>> order =
        Comparators.lexicographical(Comparator.nullsFirst(Comparator.<Key>naturalOrder()));
    Iterator<InternalRow> own =
        Iterators.filter(
            entries,
            entry -> {
              List<@Nullable Key> key = Arrays.asList(writer.sortKeyOf(entry));
              return order.compare(key, from) >= 0
                  && (until == null || order.compare(key, until) < 0);
            });
    java.io.File scratch =
        Files.createTempDirectory(
                java.nio.file.Path.of(Utils.getLocalDir(SparkEnv.get().conf())), "turnout")
            .toFile();
    TaskContext.get()
        .addTaskCompletionListener(
            (TaskCompletionListener) task -> FileUtils.deleteQuietly(scratch));
    Path folder = new Path(scratch.toURI());
    EntrySorter sorter = new EntrySorter(writer, 1);
    sorter.add(own);
    Run.Part rebuilt = writer.write(sorter.sorted(), folder, conf).part();
    return FileSplit.ofIndex(new Path(folder, rebuilt.name()).toUri(), rebuilt.bytes(), run);
  }
}
