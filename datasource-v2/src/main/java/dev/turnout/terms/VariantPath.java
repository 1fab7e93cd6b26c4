package dev.turnout.terms;

import dev.turnout.domain.Key;
import dev.turnout.support.Scalas;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.expressions.variant.ArrayExtraction;
import org.apache.spark.sql.catalyst.expressions.variant.ObjectExtraction;
import org.apache.spark.sql.catalyst.expressions.variant.VariantPathParser$;
import org.apache.spark.sql.catalyst.expressions.variant.VariantPathSegment;

/** A path into a VARIANT, as a hash. Two paths that collide only make a search find more rows. */
public record VariantPath(long hash) {
  public static final VariantPath ROOT = new VariantPath(0);

  public VariantPath field(String name) {
    return new VariantPath(XXH64.hashLong(Key.Bytes.of(name).fingerprint(), hash));
  }

  public VariantPath element(int index) {
    return new VariantPath(XXH64.hashInt(index, hash));
  }

  /** Follows a path such as {@code $.a[0]} from here, or returns empty if Spark rejects it. */
  public Optional<VariantPath> then(String path) {
    return Scalas.optional(VariantPathParser$.MODULE$.parse(path))
        .map(
            segments -> {
              VariantPath reached = this;
              for (VariantPathSegment segment : segments) {
                reached =
                    segment instanceof ObjectExtraction object
                        ? reached.field(object.key())
                        : reached.element(((ArrayExtraction) segment).index());
              }
              return reached;
            });
  }

  /** Starts a term of a value at this path. */
  MemberTerm term() {
    return new MemberTerm(MemberTerm.Group.VARIANT).number(hash);
  }
}
