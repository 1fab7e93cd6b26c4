package dev.turnout.bench;

import com.google.common.base.Verify;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** INSERTs into a table with an index on each of 30 columns, beside the same with no index. */
final class ManyIndexes {
  private static final int INDEXES = 30;

  /** Only some writes cover files or merge runs, so a figure is the mean of a series. */
  private static final int INSERTS = 8;

  /** The columns take turns to be a unique number, a text and a number with few values. */
  private static final List<String> VALUES =
      List.of(
          "xxhash64(id, %d)",
          "hex(pmod(xxhash64(id, %d), 10000000000))", "int(pmod(xxhash64(id, %d), 1000))");

  private final Bench bench;

  /** The table with indexes, and the one without. */
  private final List<String> tables;

  private long rowsWritten;

  private ManyIndexes(Bench bench) {
    this.bench = bench;
    this.tables =
        Stream.of("many-indexes", "no-indexes")
            .map(name -> Tables.nameOf(bench.scratch(name).toString()))
            .toList();
    String first = nextRows(1_000);
    tables.forEach(
        table -> bench.turnout.sql("CREATE TABLE %s USING delta AS %s".formatted(table, first)));
    for (int column = 0; column < INDEXES; column++) {
      bench.turnout.sql("CREATE INDEX i%1$d ON %2$s (c%1$d)".formatted(column, tables.get(0)));
    }
  }

  static void run(Bench bench) {
    bench.printMarks(
        Stream.of(1_000, 10_000, 100_000).map(new ManyIndexes(bench)::inserts).toList());
  }

  private List<String> inserts(int rows) {
    System.err.println("inserting " + rows + " rows");
    double[] millis = new double[2];
    for (int insert = 0; insert < INSERTS; insert++) {
      String select = nextRows(rows);
      for (int turn = 0; turn < 2; turn++) {
        int side = (insert + turn) % 2;
        String statement = "INSERT INTO %s %s".formatted(tables.get(side), select);
        millis[side] += Bench.run(bench.turnout, statement).millis() / INSERTS;
      }
    }
    Verify.verify(
        bench.turnout.sql("SHOW INDEXES ON " + tables.get(0)).where("coverage > 0.8").count()
            == INDEXES,
        "The indexes were not kept up.");
    return Bench.mark(
        "INSERT of %,d rows under 30 indexes, by none".formatted(rows), millis[0], millis[1]);
  }

  private String nextRows(int rows) {
    String range = "range(%d, %d, 1, 2)".formatted(rowsWritten, rowsWritten + rows);
    rowsWritten += rows;
    return IntStream.range(0, INDEXES)
        .mapToObj(column -> VALUES.get(column % VALUES.size()).formatted(column) + " AS c" + column)
        .collect(Collectors.joining(", ", "SELECT id, ", " FROM " + range));
  }
}
