package dev.turnout.scan;

import dev.turnout.catalyst.Exprs;
import dev.turnout.files.TableFiles;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InterpretedPredicate;
import org.apache.spark.sql.types.StructType;

/**
 * Evaluates a predicate that no range describes, such as {@code day % 7 = 0}, on each partition.
 */
final class PartitionTests {
  private PartitionTests() {}

  static BitSet mayPass(Expression predicate, TableFiles files, BitSet among) {
    return Exprs.impliedOn(predicate, files.table()::isPartitionColumn)
        .map(implied -> passing(implied, files, among, true))
        .orElse(among);
  }

  static BitSet mustPass(Expression predicate, TableFiles files, BitSet among) {
    Set<String> columns = Exprs.columnNames(predicate);
    return !columns.isEmpty() && columns.stream().allMatch(files.table()::isPartitionColumn)
        ? passing(predicate, files, among, false)
        : new BitSet();
  }

  private static BitSet passing(
      Expression predicate, TableFiles files, BitSet among, boolean whenUnknown) {
    StructType partitions = files.table().partitionSchema();
    BasePredicate test =
        new InterpretedPredicate(Exprs.bound(predicate, List.of(partitions.fieldNames())));
    test.initialize(0);
    return files.inPartitions(
        partition -> {
          try {
            return test.eval(partition);
          } catch (Exception failure) {
            // The filter above the scan raises the error again, if a row ever gets that far.
            return whenUnknown;
          }
        },
        among);
  }
}
