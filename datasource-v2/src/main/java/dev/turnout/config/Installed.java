package dev.turnout.config;

import com.google.common.io.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.util.Optional;

/** The versions on the class path. This class must link on any Spark, with or without Delta. */
public final class Installed {
  private Installed() {}

  public static String spark() {
    return org.apache.spark.package$.MODULE$.SPARK_VERSION();
  }

  /** Whether Spark says that it was built from Apache's own repository. */
  public static boolean isApachesSpark() {
    return org.apache.spark.package$.MODULE$.SPARK_REPO_URL().contains("github.com/apache/spark");
  }

  public static Optional<String> delta() {
    try {
      return Optional.of(io.delta.package$.MODULE$.VERSION());
    } catch (LinkageError missing) {
      return Optional.empty();
    }
  }

  public static String turnout() {
    return resource("version").orElse("unknown");
  }

  /** The Spark that this jar was built for, such as 4.1. */
  public static String sparkLineOfJar() {
    return resource("spark-line").orElseThrow();
  }

  private static Optional<String> resource(String name) {
    URL file = Installed.class.getResource("/dev/turnout/" + name);
    try {
      return file == null
          ? Optional.empty()
          : Optional.of(Resources.toString(file, StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
