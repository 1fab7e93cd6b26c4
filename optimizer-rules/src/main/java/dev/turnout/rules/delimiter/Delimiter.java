package dev.turnout.rules.delimiter;

import com.google.common.base.Preconditions;
import dev.turnout.domain.Column;
import dev.turnout.read.RowFilter;
import dev.turnout.rules.keys.KeySource;
import dev.turnout.rules.keys.KeySummary;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.scan.RuntimeFilter;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/**
 * Narrows a scan to the keys of a join's outer side.
 *
 * @param required whether the plan is built on the filter, so that losing it is an error
 */
record Delimiter(KeySource source, List<Link> links, boolean required, OptionalLong maxKeys)
    implements RuntimeFilter {
  /**
   * One correlation.
   *
   * @param position which of the source's keys it uses
   * @param grouped see {@link KeyLineage.Origin}
   */
  record Link(
      int position,
      String outerName,
      String innerName,
      Column column,
      JoinKey.Nulls nulls,
      boolean grouped) {}

  @Override
  public List<Column> columns() {
    return links.stream().map(Link::column).toList();
  }

  @Override
  public Found resolve() {
    List<KeySummary> summaries = source.summaries().orElse(null);
    if (summaries == null) {
      Preconditions.checkState(
          !required, "A rule after Turnout's has lost a required filter: %s", describe());
      return Found.NOTHING;
    }
    List<RowFilter> filters = new ArrayList<>();
    long keys = 0;
    // Several scans may share the summaries, and start at once.
    synchronized (source) {
      for (Link link : links) {
        KeySummary summary = summaries.get(link.position());
        summary
            .filter(
                link.column(),
                link.nulls(),
                required || link.grouped() ? RowFilter.Duty.EXACT : RowFilter.Duty.THIN_ROWS)
            .ifPresent(filters::add);
        keys += summary.count();
      }
    }
    return new Found(List.of(), filters, keys);
  }

  @Override
  public String describe() {
    return "mode=%s, outer=%s, inner=%s, nulls=%s"
        .formatted(
            required ? "required" : "best_effort",
            links.stream().map(Link::outerName).toList(),
            links.stream().map(Link::innerName).toList(),
            links.stream()
                .map(link -> link.nulls().toString())
                .distinct()
                .collect(Collectors.joining("/")));
  }
}
