package dev.turnout.terms;

import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.util.Optional;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.VariantType;

/**
 * Splits the values of one type into the terms that a search index holds.
 *
 * <p>A term's first two bytes are its group. A run lists its groups, so that a search can tell what
 * it would read, and need not look for a group that the run lacks.
 */
public interface Tokenizer {
  /** The most elements of an array or map, or values inside a VARIANT, that a row is split into. */
  int MAX_MEMBERS = 65_536;

  /** Takes terms one by one. */
  interface Sink {
    /** The term is the first {@code length} bytes, which may change once the call returns. */
    void accept(byte[] bytes, int length);

    default void accept(Key.Bytes term) {
      accept(term.value(), term.value().length);
    }
  }

  /** Returns a tokenizer for one thread, or empty if values of the type cannot be searched. */
  static Optional<Tokenizer> of(DataType type) {
    if (type instanceof ArrayType array) {
      return Optional.of(KeyType.of(array.elementType()))
          .filter(KeyType::isOrdered)
          .map(ArrayTerms::new);
    }
    if (type instanceof MapType map) {
      return Optional.of(KeyType.of(map.keyType()))
          .filter(KeyType::isOrdered)
          .map(keys -> new MapTerms(keys, KeyType.of(map.valueType())));
    }
    if (type instanceof VariantType) {
      return Optional.of(new VariantTerms());
    }
    return KeyType.of(type).kind() == KeyType.Kind.STRING
        ? Optional.of(new Words())
        : Optional.empty();
  }

  /**
   * Gives the terms of a value that is not NULL, perhaps some of them twice. Returns false if the
   * value is past a limit or malformed, so that its row must match every search.
   */
  boolean split(Object value, Sink sink);
}
