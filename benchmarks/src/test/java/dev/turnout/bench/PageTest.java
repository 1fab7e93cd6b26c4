package dev.turnout.bench;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.common.base.VerifyException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class PageTest {
  @Test
  void replacesOnlyItsGroupsTables() {
    Page page = new Page("<!-- a -->\n| old |\n\nText.\n<!-- ab -->\n| other |\n<!-- a -->\n");
    assertEquals(
        "<!-- a -->\n| $1 |\n\nText.\n<!-- ab -->\n| other |\n<!-- a -->\n| 2 |\n",
        page.with("a", List.of("| $1 |\n", "| 2 |\n")).text());
    assertThrows(VerifyException.class, () -> page.with("a", List.of("| 1 |\n")));
  }

  @Test
  void theSummaryAndTheChartAgreeWithTheTables() throws IOException {
    Page page = new Page(Files.readString(Path.of("../docs/benchmarks.md")));
    Summary summary = Summary.of(page);
    assertEquals(page, page.with("summary", List.of(summary.table())));
    assertEquals(summary.chart(), Files.readString(Path.of("../docs/speed-ups.svg")));
  }
}
