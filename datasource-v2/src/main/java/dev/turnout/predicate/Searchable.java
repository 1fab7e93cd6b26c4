package dev.turnout.predicate;

import dev.turnout.catalyst.Exprs;
import dev.turnout.domain.Column;
import dev.turnout.domain.KeyType;
import dev.turnout.support.Scalas;
import dev.turnout.terms.Tokenizer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MapKeys;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;

/** Finds the texts, arrays, maps and VARIANTs whose search index could serve a filter. */
public final class Searchable {
  private Searchable() {}

  /** Analyses the filter as if each of its values had an index, and returns those that it asks. */
  public static Set<Expression> in(ScanFilter filter, StructType schema) {
    Map<Expression, List<Column>> keys = new HashMap<>();
    Map<Column, Expression> values = new HashMap<>();
    List<Expression> open =
        filter.conjuncts().stream()
            .filter(conjunct -> !conjunct.bracket().isExact())
            .map(Conjunct::expression)
            .toList();
    for (Expression conjunct : open) {
      Expression written = Exprs.replace(conjunct, PredicateRanges::asWritten);
      for (Expression node : Exprs.findAll(Scalas.seqOf(written), Expression.class)) {
        // A text counts only if something is sought in it. A sorted index serves equality better.
        Expression value =
            TextPredicates.haystackOf(node)
                .map(Searched::bare)
                .orElse(hasMembers(node) ? node : null);
        if (value != null && value.references().nonEmpty()) {
          Column column = new Column(List.of(value.sql()), KeyType.of(DataTypes.BinaryType));
          keys.put(ScanFilter.asKey(new Searched(value)), List.of(column));
          values.put(column, value);
        }
      }
    }
    PredicateRanges ranges = new PredicateRanges(schema, keys, false);
    return (keys.isEmpty() ? Stream.<Expression>empty() : open.stream())
        .flatMap(conjunct -> ranges.analyse(conjunct).bracket().may().searches())
        .map(search -> Objects.requireNonNull(values.get(search.column())))
        .collect(Collectors.toSet());
  }

  /** Whether a value has members, and is no step that an index on its argument sees through. */
  private static boolean hasMembers(Expression value) {
    return !(value.dataType() instanceof StringType)
        && Tokenizer.of(value.dataType()).isPresent()
        && !(value instanceof MapKeys || value instanceof Cast || value instanceof VariantGet);
  }
}
