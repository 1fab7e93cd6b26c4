package dev.turnout.notebooks;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.math.Quantiles;
import dev.turnout.config.Settings;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Times, with Turnout off and on, the queries of a script that hold a comment "compare: NAME". */
final class Comparisons {
  private static final Pattern MARK =
      Pattern.compile("(?is)^SELECT\\s*/\\*\\s*compare\\s*:(.*?)\\*/");
  private static final int RUNS = 3;

  private final SparkSession spark;
  private final List<List<String>> rows = new ArrayList<>();

  Comparisons(SparkSession spark) {
    this.spark = spark;
  }

  void measureIfMarked(String statement) {
    Matcher mark = MARK.matcher(statement);
    if (!mark.find()) {
      return;
    }
    String setting = Settings.ENABLED.key();
    String before = spark.conf().get(setting);
    double[][] millis = new double[2][RUNS];
    Set<Multiset<Row>> answers = new HashSet<>();
    try {
      for (int turn = 0; turn < 2 * RUNS; turn++) {
        spark.conf().set(setting, turn % 2 == 1);
        long start = System.nanoTime();
        answers.add(HashMultiset.create(spark.sql(statement).collectAsList()));
        millis[turn % 2][turn / 2] = (System.nanoTime() - start) / 1e6;
      }
    } finally {
      spark.conf().set(setting, before);
    }
    double off = Quantiles.median().compute(millis[0]);
    double on = Quantiles.median().compute(millis[1]);
    rows.add(
        List.of(
            mark.group(1).strip(),
            "%.0f".formatted(off),
            "%.0f".formatted(on),
            "%.1fx".formatted(off / on),
            answers.size() == 1 ? "yes" : "no"));
  }

  Optional<String> table() {
    return rows.isEmpty()
        ? Optional.empty()
        : Optional.of(
            TextTable.of(
                List.of("query", "ms without Turnout", "ms with", "speed-up", "same rows"), rows));
  }
}
