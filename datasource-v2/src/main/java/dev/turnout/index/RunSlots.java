package dev.turnout.index;

import com.google.common.primitives.Longs;
import dev.turnout.support.Search;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.spark.sql.catalyst.expressions.XXH64;

/** Numbers the places of some runs one after another, and finds the slots of a file's identity. */
final class RunSlots {
  private static final int[] NONE = {};

  /** A secret seed keeps an edited manifest from filling one stretch of the table. */
  private static final long SEED = ThreadLocalRandom.current().nextLong();

  private final List<Run> runs;
  private final IdentityHashMap<Run, Integer> numbers = new IdentityHashMap<>();
  private final int[] firstSlots;
  private final long[] identities;

  /**
   * An open-addressed hash table of slot numbers plus one. A million boxed entries would take 60
   * MB.
   */
  private final int[] table;

  RunSlots(List<Run> runs) {
    this.runs = runs;
    firstSlots = new int[runs.size() + 1];
    for (int run = 0; run < runs.size(); run++) {
      numbers.put(runs.get(run), run);
      firstSlots[run + 1] = firstSlots[run] + runs.get(run).files().length;
    }
    identities = Longs.concat(runs.stream().map(Run::files).toArray(long[][]::new));
    table = new int[2 * identities.length + 1];
    for (int slot = 0; slot < identities.length; slot++) {
      int at = startOf(identities[slot]);
      while (table[at] != 0) {
        at = (at + 1) % table.length;
      }
      table[at] = slot + 1;
    }
  }

  private int startOf(long identity) {
    return Math.floorMod(XXH64.hashLong(identity, SEED), table.length);
  }

  /** Returns the slots that hold a file's identity, in the order of the runs. */
  int[] holding(long identity) {
    int[] found = NONE;
    for (int at = startOf(identity); table[at] != 0; at = (at + 1) % table.length) {
      if (identities[table[at] - 1] == identity) {
        found = ArrayUtils.add(found, table[at] - 1);
      }
    }
    return found;
  }

  List<Run> runs() {
    return runs;
  }

  int size() {
    return identities.length;
  }

  int numberOf(Run run) {
    return Objects.requireNonNull(numbers.get(run));
  }

  int firstOf(int run) {
    return firstSlots[run];
  }

  int runAt(int slot) {
    return Search.firstWhere(runs.size(), run -> firstSlots[run + 1] > slot);
  }

  long memoryBytes() {
    return 16L * identities.length + 32L * runs.size();
  }
}
