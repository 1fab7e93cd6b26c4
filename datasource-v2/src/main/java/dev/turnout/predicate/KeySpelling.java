package dev.turnout.predicate;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Nodes;
import dev.turnout.support.Scalas;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.ElementAt;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetArrayItem;
import org.apache.spark.sql.catalyst.expressions.GetArrayStructFields;
import org.apache.spark.sql.catalyst.expressions.GetMapValue;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.expressions.variant.ArrayExtraction;
import org.apache.spark.sql.catalyst.expressions.variant.ObjectExtraction;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.catalyst.expressions.variant.VariantPathParser$;
import org.apache.spark.sql.catalyst.expressions.variant.VariantPathSegment;
import org.apache.spark.sql.execution.datasources.VariantMetadata;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.VariantType;
import scala.Option;

/**
 * Gives the spellings of one computed key one form, by which a query's expression finds the key.
 * The form is compared and never evaluated or stored.
 *
 * <pre>{@code
 * m['k'], m.k, element_at(m, 'k'), try_element_at(m, 'k')
 * a[0], get(a, 0), element_at(a, 1), try_element_at(a, 1)
 * v:n::int, variant_get(v, '$["n"]', 'int'), try_variant_get(v, '$.n', 'int')
 * s.b, however few of the struct's fields are read
 * cast(x AS int) under ANSI, try_cast(x AS int)
 * }</pre>
 *
 * Two expressions of one form have equal values in every row on which neither throws. That is
 * enough: a file in which a key throws has no entries or bounds, and a query returns no row for
 * which its own expression throws.
 */
final class KeySpelling {
  private KeySpelling() {}

  /** Returns the form of an {@link ScanFilter#anonymous} expression. */
  static Expression of(Expression expression) {
    return Exprs.identity(value(expression));
  }

  private static Expression value(Expression node) {
    // TryEval turns an error below it into NULL, so there it matters which spelling throws.
    if (node instanceof TryEval) {
      return node;
    }
    return taken(node, node.dataType().asNullable())
        .orElseGet(() -> leniently(node.mapChildren(KeySpelling::value)));
  }

  private static Expression leniently(Expression node) {
    return node instanceof Cast cast
            && cast.evalMode().equals(EvalMode.ANSI())
            && cast.dataType() instanceof AtomicType
        ? new Cast(cast.child(), cast.dataType(), cast.timeZoneId(), EvalMode.TRY())
        : node;
  }

  /**
   * Returns the form of a value from which only a member is taken. Its type is left out, since
   * Spark prunes it to what the whole query reads.
   */
  private static Expression container(Expression node) {
    DataType type =
        node.dataType() instanceof VariantType || VariantMetadata.isVariantStruct(node.dataType())
            ? DataTypes.VariantType
            : DataTypes.NullType;
    return node instanceof AttributeReference column
        ? column.withDataType(type)
        : taken(node, type).orElseGet(() -> value(node));
  }

  /** Returns the form of a node that takes a member from its first child, or else empty. */
  private static Optional<Expression> taken(Expression node, DataType type) {
    if (node instanceof GetStructField field) {
      StructField own = field.childSchema().apply(field.ordinal());
      if (!VariantMetadata.isVariantStruct(field.childSchema())) {
        return member(field.child(), "field", text(own.name()), type);
      }
      // Spark has pushed an extraction into the scan, which gives it as the field of a struct.
      VariantMetadata call = VariantMetadata.fromMetadata(own.metadata());
      return extracted(field.child(), call.path(), Option.apply(call.timeZoneId()), own.dataType());
    }
    if (node instanceof GetArrayStructFields fields) {
      return member(fields.child(), "fields", text(fields.field().name()), type);
    }
    if (node instanceof GetMapValue entry) {
      return member(entry.child(), "value", value(entry.key()), type);
    }
    if (node instanceof GetArrayItem item) {
      return member(item.child(), "item", value(item.ordinal()), type);
    }
    if (node instanceof ElementAt element && element.defaultValueOutOfBound().isEmpty()) {
      return element(element, type);
    }
    if (node instanceof VariantGet get && get.path() instanceof Literal path) {
      return extracted(get.child(), String.valueOf(path.value()), get.timeZoneId(), get.dataType());
    }
    return node instanceof Cast cast && cast.child().dataType() instanceof VariantType
        ? extracted(cast.child(), "$", cast.timeZoneId(), cast.dataType())
        : Optional.empty();
  }

  private static Optional<Expression> element(ElementAt element, DataType type) {
    if (element.left().dataType() instanceof MapType) {
      return member(element.left(), "value", value(element.right()), type);
    }
    // element_at counts from 1, and back from the end if its index is negative.
    return element.right() instanceof Literal index && index.value() instanceof Integer at && at > 0
        ? member(element.left(), "item", number(at - 1), type)
        : member(element.left(), "element", value(element.right()), type);
  }

  /** Takes a path from a VARIANT one step at a time, so that nested calls equal a single one. */
  private static Optional<Expression> extracted(
      Expression variant, String path, Option<String> zone, DataType type) {
    return Scalas.optional(VariantPathParser$.MODULE$.parse(path))
        .map(
            steps -> {
              Expression reached = container(variant);
              for (VariantPathSegment step : steps) {
                Expression name =
                    step instanceof ObjectExtraction field
                        ? text(field.key())
                        : number(((ArrayExtraction) step).index());
                reached = new Member(reached, "path", name, DataTypes.VariantType);
              }
              return type instanceof VariantType
                  ? reached
                  : new Member(reached, "cast", text(zone.getOrElse(() -> "")), type);
            });
  }

  private static Optional<Expression> member(
      Expression from, String how, Expression which, DataType type) {
    return Optional.of(new Member(container(from), how, which, type));
  }

  private static Expression text(String text) {
    return Literal.create(text, DataTypes.StringType);
  }

  private static Expression number(int number) {
    return new Literal(number, DataTypes.IntegerType);
  }

  /** Something that is taken from a struct, a map, an array or a VARIANT. */
  public static final class Member extends Nodes.Scalar {
    private static final long serialVersionUID = 1L;

    private final DataType type;

    public Member(Expression container, String how, Expression which, DataType type) {
      super(container, how, which, type);
      this.type = type;
    }

    @Override
    public DataType dataType() {
      return type;
    }

    @Override
    public Object eval(InternalRow row) {
      throw new UnsupportedOperationException("A key's form is only compared");
    }
  }
}
