package dev.turnout.rules.delimiter;

import com.google.common.base.Preconditions;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.predicate.Bracket;
import dev.turnout.predicate.ScanFilter;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.rules.keys.KeySource;
import dev.turnout.rules.keys.KeySummary;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.scan.RuntimeFilter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Narrows a scan to the keys of a join's outer side.
 *
 * @param required whether the plan is built on the filter, so that losing it is an error
 */
record Delimiter(KeySource source, List<Link> links, boolean required, OptionalLong maxKeys)
    implements RuntimeFilter {
  /**
   * One key of the join, and the scan's column that it filters.
   *
   * @param position which of the source's keys the link uses
   * @param range whether each outer row gives a range, and not a value
   * @param exact whether each key's rows must all stay or all go, as for a {@link KeyLineage.Origin
   *     grouped} key
   * @param skipsNoFiles whether the link only drops rows before a shuffle, and promises no less
   *     reading
   */
  record Link(
      int position,
      String outerName,
      String innerName,
      Column column,
      @Nullable Computed function,
      boolean range,
      JoinKey.Nulls nulls,
      boolean exact,
      boolean skipsNoFiles) {
    /** Whether one outer row may match many values of the column. */
    boolean isWide() {
      return range || function != null;
    }
  }

  /** A function of one of a table's columns, whose ranges can be inverted. */
  record Computed(Expression call, StructType schema) {
    /**
     * Returns a filter on the column for the rows whose result is in {@code results}. It is empty
     * if no range is known, or if the duty is exact and the range is not.
     */
    Optional<RowFilter> invert(Column column, Domain results, RowFilter.Duty duty) {
      Bracket rows = ScanFilter.rowsWith(call, results, schema, Map.of());
      Domain values =
          rows.may().equals(Constraint.FALSE) ? Domain.NONE : rows.may().domains().get(column);
      return values == null || (duty == RowFilter.Duty.EXACT && !rows.isExact())
          ? Optional.empty()
          : Optional.of(RowFilter.of(column, values, duty));
    }
  }

  @Override
  public List<Column> columns() {
    return links.stream().map(Link::column).toList();
  }

  @Override
  public boolean skipsNoFiles() {
    return onlyDroppingRows(links);
  }

  static boolean onlyDroppingRows(List<Link> links) {
    return links.stream().allMatch(Link::skipsNoFiles);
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
        Computed function = link.function();
        boolean exact = link.exact() || (required && function == null);
        RowFilter.Duty duty = exact ? RowFilter.Duty.EXACT : RowFilter.Duty.DROP_IF_IT_PAYS;
        (function == null
                ? summary.filter(link.column(), link.nulls(), duty)
                : summary
                    .filter(link.column(), link.nulls(), RowFilter.Duty.SKIP_PAGES)
                    .flatMap(results -> function.invert(link.column(), results.domain(), duty)))
            .ifPresent(filters::add);
        keys += summary.count();
      }
    }
    return Found.ofKeys(filters, keys);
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
