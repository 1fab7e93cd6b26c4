package dev.turnout.read.plan;

import dev.turnout.catalyst.ExprTraits;
import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.TermPattern;
import dev.turnout.predicate.Conjunct;
import dev.turnout.support.Scalas;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The conjuncts of a scan's filter that its reader can apply, so that it decodes the other columns
 * only for the rows that pass. The filter above the scan stays.
 *
 * @param columns the top-level columns that it reads
 * @param ranges what the conjuncts demand of each column, which is far quicker to test
 * @param rest the conjuncts that demand more, bound to {@code columns}
 * @param needle if set, a pattern whose needle the one column must have, which holds terms
 */
public record RowTest(
    List<String> columns,
    List<RowFilter> ranges,
    @Nullable Expression rest,
    @Nullable TermPattern needle)
    implements Serializable {
  public static final RowTest NONE = new RowTest(List.of(), List.of(), null, null);

  /** Returns the test that a search index's terms have a pattern's needle, if it has one. */
  public static RowTest ofNeedle(Column terms, TermPattern pattern) {
    return pattern.needle() == null ? NONE : new RowTest(terms.path(), List.of(), null, pattern);
  }

  /**
   * Whether the reader can test a conjunct: it is repeatable, and uses only columns that are read.
   * Users' code may be slow or have effects, so it is never run twice.
   */
  public static boolean canTest(Conjunct conjunct, StructType read) {
    List<Attribute> used = Scalas.list(conjunct.expression().references().toSeq());
    return !used.isEmpty()
        && ExprTraits.isRepeatable(conjunct.expression())
        && used.stream()
            .allMatch(
                column ->
                    read.getFieldIndex(column.name()).isDefined()
                        && read.apply(column.name()).dataType().sameType(column.dataType()));
  }

  /** Each conjunct must be one that {@link #canTest} accepts. */
  public static RowTest of(List<Conjunct> conjuncts) {
    List<String> columns =
        conjuncts.stream()
            .flatMap(conjunct -> Exprs.columnNames(conjunct.expression()).stream())
            .distinct()
            .toList();
    Map<Column, Domain> ranges = new LinkedHashMap<>();
    List<Expression> rest = new ArrayList<>();
    for (Conjunct conjunct : conjuncts) {
      Constraint may = conjunct.bracket().may().withoutSearches();
      may.domains()
          .forEach(
              (column, domain) -> {
                if (column.type().isReliable() && !column.isDerived()) {
                  ranges.merge(column, domain, Domain::intersect);
                }
              });
      if (!(conjunct.bracket().isExact()
          && may instanceof Constraint.Within within
          && ranges.containsKey(within.column()))) {
        rest.add(conjunct.expression());
      }
    }
    return new RowTest(
        columns,
        ranges.entrySet().stream()
            .map(range -> RowFilter.of(range.getKey(), range.getValue(), RowFilter.Duty.EXACT))
            .toList(),
        rest.isEmpty() ? null : Exprs.bound(Exprs.and(rest), columns),
        null);
  }
}
