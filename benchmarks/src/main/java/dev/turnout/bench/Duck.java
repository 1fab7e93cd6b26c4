package dev.turnout.bench;

import dev.turnout.support.Scalas;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** DuckDB in this process, reading the Parquet files of the benchmark's tables. */
final class Duck implements AutoCloseable {
  private final Bench bench;
  private final Connection connection =
      Scalas.io(() -> DriverManager.getConnection("jdbc:duckdb:"));

  Duck(Bench bench) {
    this.bench = bench;
    rows("SET TimeZone = 'UTC'; CREATE MACRO unix_micros(t) AS epoch_us(t); SELECT 1");
  }

  /** Returns the SQL that reads a table's current files. */
  String files(String table) {
    return Arrays.stream(bench.stock.sql("SELECT * FROM " + table).inputFiles())
        .map(file -> "'" + URI.create(file).getPath().replace("'", "''") + "'")
        .sorted()
        .collect(Collectors.joining(", ", "read_parquet([", "])"));
  }

  Bench.Timing run(String query) {
    return Bench.Timing.of(() -> rows(query));
  }

  private List<String> rows(String query) {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(query)) {
      List<String> rows = new ArrayList<>();
      while (result.next()) {
        StringJoiner row = new StringJoiner(",");
        for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
          row.add(result.getString(column));
        }
        rows.add(row.toString());
      }
      return rows.stream().sorted().toList();
    } catch (SQLException e) {
      throw new IllegalStateException(query, e);
    }
  }

  @Override
  public void close() {
    try {
      connection.close();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
