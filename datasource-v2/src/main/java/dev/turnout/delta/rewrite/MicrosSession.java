package dev.turnout.delta.rewrite;

import dev.turnout.memory.Caches;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.TimestampType;

/**
 * Has timestamps written as microseconds, since Parquet cannot filter Spark's default of INT96, and
 * dates in the calendar that has them all. Spark takes those choices from the session alone, and
 * the user's must stay as it is.
 */
final class MicrosSession {
  private static final String CALENDAR = SQLConf.PARQUET_REBASE_MODE_IN_WRITE().key();

  /** Session copies, kept until a setting changes since a new session compiles all code again. */
  private static final Caches.Region<List<Object>, SparkSession> COPIES =
      new Caches.Region<>(session -> 32 << 20);

  private MicrosSession() {}

  /** Returns the same rows in a session that writes microseconds and the proleptic calendar. */
  static Dataset<Row> rebind(Dataset<Row> rows) {
    SparkSession own = (SparkSession) rows.sparkSession();
    if (!rows.schema().existsRecursively(TimestampType.class::isInstance)
        && own.conf().get(CALENDAR).equals("CORRECTED")) {
      return rows;
    }
    SparkSession copy = COPIES.get(List.of(own, own.conf().getAll()), () -> copyOf(own));
    return Dataset$.MODULE$.ofRows(copy, rows.queryExecution().analyzed());
  }

  private static SparkSession copyOf(SparkSession session) {
    SparkSession copy = session.cloneSession();
    copy.conf().set(SQLConf.PARQUET_OUTPUT_TIMESTAMP_TYPE().key(), "TIMESTAMP_MICROS");
    copy.conf().set(CALENDAR, "CORRECTED");
    return copy;
  }
}
