package dev.turnout.index;

import com.google.common.collect.Iterators;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.errors.UserError;
import dev.turnout.predicate.Searched;
import dev.turnout.terms.Tokenizer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.VariantType;

/**
 * A search index. Its one key gives a row many terms, and each entry is a term with the {@link
 * Postings} of its rows. A text has its words as terms, and an array, map or VARIANT its members.
 *
 * @param type the type of the key, once the kind is {@link #over} one
 */
record TermKind(String name, DataType type) implements IndexKind {
  static final TermKind TEXT = new TermKind("text", DataTypes.NullType);
  static final TermKind MEMBERS = new TermKind("members", DataTypes.NullType);

  /** Whether a key's value has members, so that it needs this kind even if none was asked for. */
  static boolean hasMembers(Expression key) {
    return Stream.of(ArrayType.class, MapType.class, VariantType.class)
        .anyMatch(kind -> kind.isInstance(key.dataType()));
  }

  @Override
  public List<IndexKey> keys(SortKeys text, DeltaSnapshot table) {
    List<Expression> keys = IndexKey.resolved(text, table);
    if (keys.size() != 1) {
      throw UserError.INVALID_ARGUMENT.of(
          "An index on a text, an array, a map or a VARIANT has one key, but was given (%s). Make an index for each; a query can use them together.",
          text.text());
    }
    Expression key = Searched.bare(keys.get(0));
    boolean isText = name.equals(TEXT.name);
    DerivedKey derived =
        Optional.of(key)
            .filter(own -> hasMembers(own) != isText && Tokenizer.of(own.dataType()).isPresent())
            .flatMap(own -> DerivedKey.ofTerms(own, table))
            .orElseThrow(
                () ->
                    UserError.INVALID_ARGUMENT.of(
                        "Cannot search %s, of type %s. The key must be a column or a deterministic expression of one row, and %s.",
                        text.text(),
                        key.dataType().sql(),
                        isText
                            ? "a string with no collation. For an array, a map or a VARIANT leave out USING"
                            : "a VARIANT, or an array whose elements or a map whose keys are of a type that sorts"));
    Column stored =
        new Column(
            List.of(IndexKey.HIDDEN + 0), derived.column().type(), derived.column().toString());
    return List.of(
        new IndexKey(derived.column(), stored, derived.expression().children().head(), derived));
  }

  @Override
  public IndexKind over(List<IndexKey> keys, SortKeys aggregates, DeltaSnapshot table) {
    return new TermKind(name, keys.get(0).value().dataType());
  }

  @Override
  public List<StructField> columns() {
    return List.of(Postings.COLUMN);
  }

  @Override
  public EntryMaker entries(List<DataType> row, IntConsumer failed) {
    UnsafeProjection entry =
        UnsafeProjection.create(
            new DataType[] {
              DataTypes.BinaryType,
              Postings.COLUMN.dataType(),
              Index.FILE.dataType(),
              Index.POSITION.dataType()
            });
    return rows -> Iterators.transform(new Inversion(rows, type), entry::apply);
  }

  /** Domains say nothing of terms, which a {@link Constraint.Holds} asks for. */
  @Override
  public List<Domain> implied(List<IndexKey> keys, Map<Column, Domain> domains) {
    return List.of(Domain.ALL);
  }

  @Override
  public boolean mirrorsRows() {
    return false;
  }
}
