package dev.turnout.notebooks;

import dev.turnout.catalyst.Script;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.SparkSession;

/** The program behind {@code bin/turnout}. */
public final class Main {
  private static final String USAGE =
      """
      Usage: bin/turnout [--warehouse DIR] FILE.sql...
      Runs SQL files, plain or in Databricks notebook source format, on a local Spark with Turnout.
        --warehouse DIR   keep tables in DIR between runs; without it they are deleted at the end""";

  private Main() {}

  public static void main(String[] arguments) throws IOException {
    System.exit(run(arguments));
  }

  private static int run(String[] arguments) throws IOException {
    List<String> files = new ArrayList<>();
    String directory = null;
    for (Iterator<String> rest = List.of(arguments).iterator(); rest.hasNext(); ) {
      String argument = rest.next();
      if (argument.equals("--help") || argument.equals("-h")) {
        System.out.println(USAGE);
        return 0;
      } else if (argument.equals("--warehouse") && rest.hasNext()) {
        directory = rest.next();
      } else if (argument.startsWith("--warehouse=")) {
        directory = argument.substring("--warehouse=".length());
      } else if (argument.startsWith("-")) {
        System.err.println("Unknown option, or one without its value: " + argument + "\n" + USAGE);
        return 2;
      } else {
        files.add(argument);
      }
    }
    if (files.isEmpty()) {
      System.err.println(USAGE);
      return 2;
    }
    List<List<Script.Part>> scripts = new ArrayList<>();
    for (String file : files) {
      try {
        scripts.add(Script.parse(Files.readString(Path.of(file))));
      } catch (IOException e) {
        String why =
            e instanceof NoSuchFileException
                ? "there is no such file"
                : e instanceof CharacterCodingException ? "it is not UTF-8 text" : e.getMessage();
        System.err.println("Cannot read " + file + ": " + why + ".");
        return 2;
      }
    }
    boolean lasting = directory != null;
    Path warehouse = directory != null ? Path.of(directory) : Files.createTempDirectory("turnout");
    if (Files.isRegularFile(warehouse)) {
      System.err.println("The warehouse " + warehouse + " is a file, not a directory.");
      return 2;
    }
    Files.createDirectories(warehouse);
    try (SparkSession spark = LocalSpark.start(warehouse, lasting)) {
      ScriptRunner runner = new ScriptRunner(spark, System.out, System.err);
      return IntStream.range(0, scripts.size())
              .allMatch(i -> runner.run(files.get(i), scripts.get(i)))
          ? 0
          : 1;
    } finally {
      if (!lasting) {
        FileUtils.deleteDirectory(warehouse.toFile());
      }
    }
  }
}
