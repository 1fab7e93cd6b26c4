package dev.turnout.bench;

import com.google.common.base.Splitter;
import com.google.common.base.Verify;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The text of docs/benchmarks.md, where each table follows a comment that names its group. */
record Page(String text) {
  /** Replaces a group's tables, and draws the summary and the chart again. */
  static void publish(Path docs, String group, List<String> tables) throws IOException {
    Path file = docs.resolve("benchmarks.md");
    Page page = new Page(Files.readString(file)).with(group, tables);
    Summary summary = Summary.of(page);
    Files.writeString(file, page.with("summary", List.of(summary.table())).text);
    Files.writeString(docs.resolve("speed-ups.svg"), summary.chart());
  }

  static String table(List<String> header, List<List<String>> rows) {
    return Stream.concat(
            Stream.of(header, Collections.nCopies(header.size(), "---")), rows.stream())
        .map(cells -> "| " + String.join(" | ", cells) + " |\n")
        .collect(Collectors.joining());
  }

  Page with(String group, List<String> tables) {
    Verify.verify(
        tablesOf(group).results().count() == tables.size(),
        "The page needs %s tables under <!-- %s -->.",
        tables.size(),
        group);
    Iterator<String> next = tables.iterator();
    return new Page(
        tablesOf(group).replaceAll(old -> "$1" + Matcher.quoteReplacement(next.next())));
  }

  /** The cells of a group's first row with this name. */
  List<String> row(String group, String name) {
    return tablesOf(group)
        .results()
        .flatMap(table -> table.group(2).lines())
        .map(line -> Splitter.on('|').trimResults().splitToList(line.substring(1)))
        .filter(cells -> cells.get(0).equals(name))
        .findFirst()
        .orElseThrow(() -> new IllegalStateException(group + " has no case " + name));
  }

  private Matcher tablesOf(String group) {
    return Pattern.compile("(?m)^(<!-- " + Pattern.quote(group) + " -->\\R)((?:\\|.*\\R)*)")
        .matcher(text);
  }
}
