package dev.turnout.predicate;

import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.support.Scalas;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.ElementAt;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ExtractValue;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.catalyst.expressions.variant.VariantGet;
import org.apache.spark.sql.types.VariantType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A test of one operand against literals: the operand's values that make it TRUE, and FALSE.
 *
 * @param exact if false, the two sets may hold other values too
 */
record Comparison(
    Expression operand, Shape shape, Domain whenTrue, Domain whenFalse, boolean exact) {
  private Comparison(Expression operand, Shape shape, Domain whenTrue, Domain whenFalse) {
    this(operand, shape, whenTrue, whenFalse, true);
  }

  private Comparison loosened() {
    return new Comparison(operand, shape, whenTrue, Domain.NOT_NULL, false);
  }

  static Optional<Comparison> of(Expression test) {
    if (test instanceof IsNull isNull) {
      return Optional.of(
          new Comparison(isNull.child(), Shape.EQUALITY, Domain.NULL, Domain.NOT_NULL));
    }
    if (test instanceof IsNotNull notNull) {
      return Optional.of(
          new Comparison(notNull.child(), Shape.NOT_NULL, Domain.NOT_NULL, Domain.NULL));
    }
    if (test instanceof BinaryComparison binary) {
      Optional<Comparison> direct =
          binary.right() instanceof Literal literal
              ? binary(binary, binary.left(), literal, false)
              : binary.left() instanceof Literal literal
                  ? binary(binary, binary.right(), literal, true)
                  : Optional.empty();
      return direct.map(found -> found.ofPosition().orElse(found));
    }
    if (test instanceof In in) {
      List<Expression> list = Scalas.list(in.list());
      return list.stream().allMatch(Literal.class::isInstance)
          ? in(in.value(), list.stream().map(item -> ((Literal) item).value()).toList())
          : Optional.empty();
    }
    if (test instanceof InSet in && !KeyType.of(in.child().dataType()).isFloating()) {
      return in(in.child(), Scalas.list(in.hset()));
    }
    if (test instanceof InSet in) {
      // InSet's hash set tells -0.0 from 0.0, but they are one key, so the domain is inexact.
      return in(in.child(), Scalas.list(in.hset())).map(Comparison::loosened);
    }
    if (test instanceof StartsWith starts
        && starts.right() instanceof Literal literal
        && literal.value() instanceof UTF8String prefix) {
      return startsWith(starts.left(), prefix.getBytes());
    }
    if (Stream.of(AttributeReference.class, ExtractValue.class, ElementAt.class, VariantGet.class)
            .anyMatch(kind -> kind.isInstance(test))
        || (test instanceof Cast cast && cast.child().dataType() instanceof VariantType)) {
      return Optional.of(strict(test, Shape.EQUALITY, Domain.of(new Key.Num(1))));
    }
    return Membership.of(test).flatMap(Comparison::in);
  }

  /** Restates a test of whether a search found its operand, as in {@code array_position > 0}. */
  private Optional<Comparison> ofPosition() {
    return Membership.ofPosition(operand)
        .flatMap(Comparison::in)
        .flatMap(
            member ->
                meansFound(whenTrue, whenFalse)
                    ? Optional.of(member)
                    : meansFound(whenFalse, whenTrue)
                        ? Optional.of(member.negated())
                        : Optional.empty());
  }

  private static boolean meansFound(Domain hits, Domain misses) {
    return Domain.atLeast(new Key.Num(1)).minus(hits).isEmpty()
        && misses.contains(new Key.Num(0))
        && !hits.hasNull()
        && !misses.hasNull();
  }

  private Comparison negated() {
    return new Comparison(
        operand, Shape.OTHER, /* whenTrue= */ whenFalse, /* whenFalse= */ whenTrue, exact);
  }

  /** The test that every match of a LIKE pattern passes: its text before the first wildcard. */
  static Optional<Comparison> impliedBy(Like like) {
    if (!(like.right() instanceof Literal literal && literal.value() instanceof UTF8String text)) {
      return Optional.empty();
    }
    String pattern = text.toString();
    StringBuilder prefix = new StringBuilder();
    for (int i = 0; i < pattern.length(); i++) {
      char next = pattern.charAt(i);
      if (next == like.escapeChar() && i + 1 < pattern.length()) {
        next = pattern.charAt(++i);
      } else if (next == '%' || next == '_') {
        break;
      }
      // LIKE decodes first, so the replacement character also matches malformed bytes.
      if (next == '\uFFFD') {
        break;
      }
      prefix.append(next);
    }
    return startsWith(like.left(), prefix.toString().getBytes(StandardCharsets.UTF_8))
        .map(Comparison::loosened);
  }

  private static Optional<Comparison> startsWith(Expression operand, byte[] prefix) {
    if (KeyType.of(operand.dataType()).kind() != KeyType.Kind.STRING) {
      return Optional.empty();
    }
    Key.Bytes first = new Key.Bytes(prefix);
    return Optional.of(
        strict(operand, Shape.RANGE, Domain.of(new Domain.Range(first, first.afterPrefix()))));
  }

  private static Optional<Comparison> binary(
      BinaryComparison test, Expression operand, Literal literal, boolean mirrored) {
    KeyType type = KeyType.of(operand.dataType());
    if (!type.isOrdered() || !type.equals(KeyType.of(literal.dataType()))) {
      return Optional.empty();
    }
    if (test instanceof EqualNullSafe) {
      Domain equal =
          literal.value() == null ? Domain.NULL : Domain.of(type.encode(literal.value()));
      return Optional.of(new Comparison(operand, Shape.EQUALITY, equal, equal.complement()));
    }
    if (literal.value() == null) {
      return Optional.of(new Comparison(operand, Shape.OTHER, Domain.NONE, Domain.NONE));
    }
    Key key = type.encode(literal.value());
    if (test instanceof EqualTo) {
      return Optional.of(strict(operand, Shape.EQUALITY, Domain.of(key)));
    }
    boolean greater = test instanceof GreaterThan || test instanceof GreaterThanOrEqual;
    boolean orEqual = test instanceof GreaterThanOrEqual || test instanceof LessThanOrEqual;
    Domain values =
        greater != mirrored
            ? Domain.atLeast(orEqual ? key : key.next())
            : Domain.below(orEqual ? key.next() : key);
    return Optional.of(strict(operand, Shape.RANGE, values));
  }

  private static Optional<Comparison> in(Membership test) {
    KeyType type = KeyType.of(test.operand().dataType());
    if (test.values().isEmpty() && type.isOrdered()) {
      // The functions differ in whether an empty list gives NULL or FALSE for a NULL.
      return Optional.of(new Comparison(test.operand(), Shape.IN, Domain.NONE, Domain.ALL, false));
    }
    // They also differ in whether -0.0 equals 0.0.
    return in(test.operand(), test.values()).map(in -> type.isFloating() ? in.loosened() : in);
  }

  private static Optional<Comparison> in(Expression operand, List<Object> values) {
    KeyType type = KeyType.of(operand.dataType());
    // What an empty list gives for NULL depends on a legacy setting.
    if (!type.isOrdered() || values.isEmpty()) {
      return Optional.empty();
    }
    List<Key> keys = values.stream().filter(Objects::nonNull).map(type::encode).toList();
    Domain listed = Domain.of(keys);
    // With a NULL in the list, a miss is NULL and never FALSE.
    return Optional.of(
        keys.size() < values.size()
            ? new Comparison(operand, Shape.IN, listed, Domain.NONE)
            : strict(operand, Shape.IN, listed));
  }

  /** A test that is NULL for NULL, and otherwise FALSE wherever it is not TRUE. */
  private static Comparison strict(Expression operand, Shape shape, Domain whenTrue) {
    return new Comparison(operand, shape, whenTrue, Domain.NOT_NULL.minus(whenTrue));
  }
}
