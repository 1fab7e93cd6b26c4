package dev.turnout.terms;

import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Builds a term of an array, a map or a VARIANT: its group, and then its parts in turn. */
final class MemberTerm {
  /** A longer value is cut to this length, of which the last eight bytes are its hash. */
  private static final int MAX_VALUE_BYTES = 64;

  /** The groups, with the first byte of their terms. {@link Words} has the bytes below 16. */
  enum Group {
    ELEMENT('e'),
    MAP_KEY('k'),
    MAP_ENTRY('m'),
    VARIANT('v');

    private final byte mark;

    Group(char mark) {
      this.mark = (byte) mark;
    }
  }

  private final ByteBuffer bytes = ByteBuffer.allocate(3 + Long.BYTES + MAX_VALUE_BYTES);

  MemberTerm(Group group) {
    bytes.put(group.mark).put((byte) 0);
  }

  MemberTerm tag(char tag) {
    bytes.put((byte) tag);
    return this;
  }

  /** Adds a number so that terms sort as their numbers do. */
  MemberTerm number(long value) {
    bytes.putLong(value ^ Long.MIN_VALUE);
    return this;
  }

  MemberTerm value(Key key) {
    if (key instanceof Key.Num number) {
      return number(number.value());
    }
    byte[] value = ((Key.Bytes) key).value();
    if (value.length < MAX_VALUE_BYTES) {
      bytes.put(value);
      return this;
    }
    bytes.put(value, 0, MAX_VALUE_BYTES - Long.BYTES);
    return number(key.fingerprint());
  }

  Key.Bytes key() {
    return new Key.Bytes(Arrays.copyOf(bytes.array(), bytes.position()));
  }

  /** Returns the terms that start with what has been added. */
  Domain andLonger() {
    return Domain.of(new Domain.Range(key(), key().afterPrefix()));
  }

  void giveTo(Tokenizer.Sink sink) {
    sink.accept(bytes.array(), bytes.position());
  }
}
