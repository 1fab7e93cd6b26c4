package dev.turnout.predicate;

import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import dev.turnout.domain.TermPattern;
import dev.turnout.support.Scalas;
import dev.turnout.terms.LikeLiterals;
import dev.turnout.terms.Needles;
import dev.turnout.terms.RegexLiterals;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Contains;
import org.apache.spark.sql.catalyst.expressions.EndsWith;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.LikeAll;
import org.apache.spark.sql.catalyst.expressions.LikeAny;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.MultiLikeBase;
import org.apache.spark.sql.catalyst.expressions.RLike;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.catalyst.expressions.StringInstr;
import org.apache.spark.sql.catalyst.expressions.StringLocate;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Translates predicates on a text into the words that it must have. */
final class TextPredicates {
  /** Of each text in a longer IN list, only the longest word is sought. */
  private static final int MAX_LISTED_TEXTS = 16;

  /** Of a pattern with more wildcards, only so many of the longest needles are sought. */
  private static final int MAX_NEEDLES = 8;

  private static final int MAX_PATTERNS = 256;

  private final Column column;
  private final Function<String, List<TermPattern>> patternsOf;

  /** {@code column} stands for the text's words, and {@code patternsOf} gives a needle's. */
  TextPredicates(Column column, Function<String, List<TermPattern>> patternsOf) {
    this.column = column;
    this.patternsOf = patternsOf;
  }

  /** Returns the text in which a predicate or function looks for something, or empty. */
  static Optional<Expression> haystackOf(Expression call) {
    boolean looksInFirst =
        Stream.of(
                Contains.class,
                StartsWith.class,
                EndsWith.class,
                Like.class,
                RLike.class,
                LikeAll.class,
                LikeAny.class,
                StringInstr.class)
            .anyMatch(kind -> kind.isInstance(call));
    return looksInFirst || call instanceof StringLocate
        ? Optional.of(call.children().apply(looksInFirst ? 0 : 1)).filter(TextPredicates::isText)
        : Optional.empty();
  }

  private static boolean isText(Expression value) {
    return KeyType.of(value.dataType()).kind() == KeyType.Kind.STRING;
  }

  /**
   * Returns the rows in which a call that has a {@link #haystackOf haystack} may find something.
   */
  Constraint found(Expression call) {
    if (call instanceof MultiLikeBase several) {
      return like(Scalas.list(several.patterns()), several instanceof LikeAll);
    }
    if (!(call.children().apply(call instanceof StringLocate ? 0 : 1) instanceof Literal literal
        && literal.value() != null
        && isText(literal))) {
      return Constraint.TRUE;
    }
    String text = literal.value().toString();
    if (call instanceof Like like) {
      return LikeLiterals.of(text, like.escapeChar()).map(this::containing).orElse(Constraint.TRUE);
    }
    return call instanceof RLike
        ? RegexLiterals.rowsMatching(text, this::containing)
        : containing(
            (call instanceof StartsWith ? " " : "") + text + (call instanceof EndsWith ? " " : ""));
  }

  private Constraint like(List<@Nullable UTF8String> patterns, boolean needsAll) {
    if (patterns.size() > MAX_PATTERNS) {
      return Constraint.TRUE;
    }
    List<Optional<List<String>>> parsed =
        patterns.stream()
            .filter(Objects::nonNull)
            .map(pattern -> LikeLiterals.of(pattern.toString(), '\\'))
            .toList();
    if (parsed.isEmpty() || parsed.contains(Optional.empty())) {
      return Constraint.TRUE;
    }
    List<Constraint> each =
        parsed.stream().map(needles -> containing(needles.orElseThrow())).toList();
    return needsAll ? Constraint.and(each) : Constraint.or(each);
  }

  /** Returns the rows in which the text may be one of some values. */
  Constraint among(List<Key> values) {
    if (values.size() <= MAX_LISTED_TEXTS) {
      return Constraint.or(values.stream().map(text -> containing(" " + text + " ")).toList());
    }
    List<Key> terms =
        values.stream().flatMap(text -> Needles.longestTermOf(text.toString()).stream()).toList();
    return terms.size() < values.size()
        ? Constraint.TRUE
        : new Constraint.Holds(
            column, TermPattern.of(Domain.of(terms), "one of " + terms.size() + " words"));
  }

  private Constraint containing(List<String> needles) {
    return Constraint.and(
        needles.stream()
            .sorted(Comparator.comparingInt(String::length).reversed())
            .limit(MAX_NEEDLES)
            .map(this::containing)
            .toList());
  }

  private Constraint containing(String needle) {
    return Constraint.and(
        patternsOf.apply(needle).stream()
            .<Constraint>map(pattern -> new Constraint.Holds(column, pattern))
            .toList());
  }
}
