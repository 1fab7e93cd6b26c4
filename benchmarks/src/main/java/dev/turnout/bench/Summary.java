package dev.turnout.bench;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The cases that open the {@link Page}, as a table and as a chart. */
record Summary(List<Figure> figures) {
  private static final String AS_IT_IS = "nothing";
  private static final int BAR_START = 300;
  private static final int LONGEST_BAR = 340;
  private static final int ROW_HEIGHT = 26;

  private record Pick(String label, String needs, String group, String name) {}

  record Figure(String label, String needs, String stock, String turnout, String speedUp) {
    double ratio() {
      return Double.parseDouble(speedUp.replace("x", ""));
    }
  }

  private static final List<Pick> PICKS =
      List.of(
          new Pick("the latest 10 rows", AS_IT_IS, "ranges", "latest 10 rows"),
          new Pick("one day by date_trunc", AS_IT_IS, "ranges", "one day by date_trunc"),
          new Pick(
              "a join with three time windows",
              AS_IT_IS,
              "everyday",
              "join with three time windows"),
          new Pick("rows per month", AS_IT_IS, "everyday", "rows per month"),
          new Pick("EXISTS for 5 keys", AS_IT_IS, "subqueries", "EXISTS, 5 outer rows"),
          new Pick(
              "a lookup by the clustering key", AS_IT_IS, "ranges", "lookup by the clustering key"),
          new Pick("a join on the clustering key", AS_IT_IS, "aligned", "join on trace_id"),
          new Pick(
              "an upsert of 1,000 recent rows",
              AS_IT_IS,
              "small-writes",
              "upsert of 1,000 recent rows"),
          new Pick("a query that no rule helps", AS_IT_IS, "ranges", "a query that no rule helps"),
          new Pick("a lookup by another column", "an index", "indexes", "lookup of a unique key"),
          new Pick("a phrase by ILIKE", "a text index", "search", "a phrase in 100 rows, by ILIKE"),
          new Pick("totals by day", "a summary", "summaries", "totals and averages by day"),
          new Pick(
              "an upsert of 100 scattered rows",
              "an index",
              "small-writes",
              "upsert of 100 scattered rows, index"),
          new Pick("EXISTS for 5 keys", "a sorted layout", "sorted", "EXISTS, 5 outer rows"),
          new Pick(
              "a window by the key",
              "a sorted layout",
              "sorted",
              "window by trace_id, in order of time"));

  static Summary of(Page page) {
    return new Summary(
        PICKS.stream()
            .map(
                pick -> {
                  List<String> cells = page.row(pick.group, pick.name);
                  return new Figure(
                      pick.label, pick.needs, cells.get(1), cells.get(2), cells.get(3));
                })
            .toList());
  }

  String table() {
    return Page.table(
        List.of("on 10M rows", "to add", "stock ms", "Turnout ms", "speed-up"),
        figures.stream()
            .map(row -> List.of(row.label, row.needs, row.stock, row.turnout, row.speedUp))
            .toList());
  }

  String chart() {
    double scale = LONGEST_BAR / figures.stream().mapToDouble(Figure::ratio).max().orElseThrow();
    int bottom = 44 + ROW_HEIGHT * figures.size();
    return """
        <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 %1$s" font-family="sans-serif" font-size="13">
        <rect width="700" height="%1$s" fill="#fff"/>
        <text x="16" y="26" font-size="15" font-weight="bold">Times faster than stock Spark on a table of 10M rows</text>
        %2$s
        <path d="M%3$s 40V%4$s" stroke="#222" stroke-dasharray="3 3"/><text x="%3$s" y="%5$s" text-anchor="middle">stock</text>
        </svg>
        """
        .formatted(
            bottom + ROW_HEIGHT,
            IntStream.range(0, figures.size())
                .mapToObj(row -> bar(figures.get(row), 44 + ROW_HEIGHT * row, scale))
                .collect(Collectors.joining("\n")),
            BAR_START + Math.round(scale),
            bottom,
            bottom + 15);
  }

  private static String bar(Figure figure, long top, double scale) {
    boolean plain = figure.needs.equals(AS_IT_IS);
    long width = Math.round(figure.ratio() * scale);
    return String.format(
        Locale.ROOT,
        "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"19\" fill=\"%s\"/><text x=\"%d\" y=\"%d\">%.1fx</text>",
        BAR_START - 10,
        top + 14,
        plain ? figure.label : figure.label + ", " + figure.needs,
        BAR_START,
        top,
        width,
        plain ? "#2b6cb0" : "#d9822b",
        BAR_START + width + 6,
        top + 14,
        figure.ratio());
  }
}
