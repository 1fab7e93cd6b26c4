package dev.turnout.predicate;

import dev.turnout.domain.Domain;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** A function of one operand that is NULL for NULL alone, and whose ranges can be inverted. */
public interface KeyFunction {
  /** A superset and a subset of the inputs that give some outputs. */
  record Inputs(Domain may, Domain must) {}

  Expression operand();

  /**
   * Returns a superset of the inputs that give an output in {@code may}, and a subset of those that
   * give one in {@code must}, or empty if the function turns out not to be invertible.
   */
  Optional<Inputs> preimage(Domain may, Domain must);
}
