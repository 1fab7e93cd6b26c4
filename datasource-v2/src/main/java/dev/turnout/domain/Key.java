package dev.turnout.domain;

import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * A non-NULL value, encoded so that keys order as Spark orders the values (see {@link KeyType}).
 *
 * <p>Both kinds are discrete: each key has a next one. So every range can be half-open, and the
 * algebra needs no flags for open and closed ends.
 */
public sealed interface Key extends Comparable<Key>, Serializable {

  /** The least greater key, or null if there is none. */
  @Nullable Key next();

  boolean isLeast();

  /** Returns the key as a number or as bytes in hex, which {@link KeyType#parse} reads. */
  default String text() {
    return this instanceof Bytes bytes
        ? HexFormat.of().formatHex(bytes.value())
        : String.valueOf(((Num) this).value());
  }

  /** Returns a 64-bit hash. Equal keys have equal fingerprints. */
  long fingerprint();

  /** A key that orders as a signed long. */
  record Num(long value) implements Key {
    @Override
    public @Nullable Key next() {
      return value == Long.MAX_VALUE ? null : new Num(value + 1);
    }

    @Override
    public boolean isLeast() {
      return value == Long.MIN_VALUE;
    }

    @Override
    public long fingerprint() {
      return value;
    }

    @Override
    public int compareTo(Key other) {
      return Long.compare(value, ((Num) other).value);
    }
  }

  /** A key that orders by its unsigned bytes. Nobody may change the array. */
  @SuppressWarnings("ArrayRecordComponent")
  record Bytes(byte[] value) implements Key {
    public static Bytes of(String text) {
      return new Bytes(text.getBytes(StandardCharsets.UTF_8));
    }

    @Override
    public Key next() {
      return new Bytes(Arrays.copyOf(value, value.length + 1));
    }

    /** The least key above all that start with this one, or null if there is none. */
    public @Nullable Key afterPrefix() {
      int length = value.length;
      while (length > 0 && value[length - 1] == (byte) 0xff) {
        length--;
      }
      if (length == 0) {
        return null;
      }
      byte[] after = Arrays.copyOf(value, length);
      after[length - 1]++;
      return new Bytes(after);
    }

    @Override
    public boolean isLeast() {
      return value.length == 0;
    }

    @Override
    public long fingerprint() {
      return fingerprint(UTF8String.fromBytes(value));
    }

    public static long fingerprint(UTF8String bytes) {
      return XXH64.hashUTF8String(bytes, 0);
    }

    @Override
    public int compareTo(Key other) {
      return Arrays.compareUnsigned(value, ((Bytes) other).value);
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Bytes bytes && Arrays.equals(value, bytes.value);
    }

    @Override
    public int hashCode() {
      return Arrays.hashCode(value);
    }

    @Override
    public String toString() {
      return new String(value, StandardCharsets.UTF_8);
    }
  }
}
