package dev.turnout.advice;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.math.Quantiles;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.domain.Key;
import dev.turnout.jobs.Jobs;
import dev.turnout.terms.Tokenizer;
import java.io.Serializable;
import java.util.Arrays;
import java.util.HashSet;
import java.util.IntSummaryStatistics;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;

/**
 * What the first rows of a table say of a key's terms.
 *
 * @param termsPerRow counting a row's repeated term once
 * @param rareTermsPerRow the terms that no other row of the sample has
 * @param termBytes the mean length of those
 * @param typicalShare the share of the other rows that have the median term
 */
record TermSample(double termsPerRow, double rareTermsPerRow, double termBytes, double typicalShare)
    implements Serializable {
  private static final int ROWS = 10_000;

  /** A sample ends early after this many terms, which bounds its memory. */
  private static final int MAX_TERMS = 500_000;

  /** Samples a key, given as SQL. No value reaches the driver. */
  static TermSample of(DeltaSnapshot table, String key) {
    Dataset<Row> values = table.rows().selectExpr(key);
    DataType type = values.schema().apply(0).dataType();
    return Jobs.first(
            values
                .queryExecution()
                .toRdd()
                .toJavaRDD()
                .mapPartitions(
                    rows ->
                        (rows.hasNext() ? List.of(of(rows, type)) : List.<TermSample>of())
                            .iterator()))
        .orElse(new TermSample(0, 0, 0, 1));
  }

  private static TermSample of(Iterator<InternalRow> rows, DataType type) {
    Tokenizer tokenizer = Tokenizer.of(type).orElseThrow();
    Multiset<Key.Bytes> terms = HashMultiset.create();
    double count = 0;
    for (; count < ROWS && terms.size() < MAX_TERMS && rows.hasNext(); count++) {
      InternalRow row = rows.next();
      Set<Key.Bytes> own = new HashSet<>();
      if (!row.isNullAt(0)) {
        tokenizer.split(
            row.get(0, type),
            (bytes, length) -> own.add(new Key.Bytes(Arrays.copyOf(bytes, length))));
      }
      terms.addAll(own);
    }
    IntSummaryStatistics rare =
        terms.elementSet().stream()
            .filter(term -> terms.count(term) == 1)
            .mapToInt(term -> term.value().length)
            .summaryStatistics();
    double typical =
        terms.isEmpty()
            ? 1
            : Quantiles.median()
                .compute(terms.entrySet().stream().mapToInt(Multiset.Entry::getCount).toArray());
    return new TermSample(
        terms.size() / count, rare.getCount() / count, rare.getAverage(), (typical - 1) / count);
  }

  /** Returns about how large the index of so many rows would be. */
  double indexBytes(double rows) {
    // A posting takes a byte or two. A rare term also takes an entry, and compresses to half.
    return rows * (1.5 * termsPerRow + rareTermsPerRow * (4 + termBytes / 2));
  }
}
