package dev.turnout.index.build;

import com.google.common.collect.Lists;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.index.KeyFilter;
import dev.turnout.index.KeyStatistics;
import dev.turnout.index.Run;
import dev.turnout.index.RunKeys;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes the manifest of some entries, with no file. */
public final class Manifests {
  private Manifests() {}

  /** {@code rows} gives the keys of each row of one file. They are cut into equal parts. */
  public static RunKeys of(int count, int parts, List<KeyType> types, IntFunction<Key[]> rows) {
    List<Key[]> keys = IntStream.range(0, count).mapToObj(rows).toList();
    List<Integer> sorted =
        IntStream.range(0, count)
            .boxed()
            .sorted(Comparator.comparing(keys::get, Arrays::compare))
            .toList();
    List<PartSummary> summaries = new ArrayList<>();
    List<Run.Part> written = new ArrayList<>();
    for (List<Integer> part : Lists.partition(sorted, count / parts)) {
      PartSummary summary = new PartSummary(KeyStatistics.FREQUENT);
      TreeMap<Key, Long> values = new TreeMap<>();
      for (int row : part) {
        summary.addEntry(0, row, keys.get(row)::clone);
        values.merge(keys.get(row)[0], 1L, Long::sum);
      }
      values.forEach(
          (value, entries) ->
              summary.addValue(
                  value,
                  entries,
                  value.equals(values.firstKey()) || value.equals(values.lastKey())));
      summary.finish(values.keySet().stream().mapToLong(KeyFilter::hash).toArray());
      summaries.add(summary);
      List<String> start =
          Stream.concat(
                  Arrays.stream(keys.get(part.get(0))).skip(1).map(Key::text),
                  Stream.of("0", "" + part.get(0)))
              .toList();
      written.add(
          new Run.Part(
              "part",
              1,
              part.size(),
              0,
              values.firstKey().text(),
              values.lastKey().text(),
              start,
              1,
              List.of()));
    }
    Run run =
        new Run(
            UUID.randomUUID().toString(),
            "",
            "",
            new long[1],
            null,
            Set.of(),
            Map.of(),
            written,
            null,
            PartSummary.merge(summaries, types.size()));
    return RunKeys.of(run, types).orElseThrow();
  }
}
