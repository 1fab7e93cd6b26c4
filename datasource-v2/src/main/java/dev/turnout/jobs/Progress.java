package dev.turnout.jobs;

import com.google.common.base.Stopwatch;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Shows each step of a long call in the log, and on its jobs in the Spark UI. */
public final class Progress {
  private static final Logger LOG = LoggerFactory.getLogger(Progress.class);

  private Progress() {}

  public static <T> T step(String description, Supplier<T> work) {
    SparkContext context = SparkSession.active().sparkContext();
    String outer = context.getLocalProperty("spark.job.description");
    context.setJobDescription("Turnout: " + description);
    LOG.info("Started {}", description);
    Stopwatch clock = Stopwatch.createStarted();
    try {
      T result = work.get();
      LOG.info("Finished {} in {}", description, clock);
      return result;
    } finally {
      context.setJobDescription(outer);
    }
  }
}
