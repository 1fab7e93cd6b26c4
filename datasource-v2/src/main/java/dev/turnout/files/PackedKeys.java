package dev.turnout.files;

import com.google.common.primitives.ImmutableIntArray;
import com.google.common.primitives.ImmutableLongArray;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyArray;
import java.io.ByteArrayOutputStream;
import java.io.Serializable;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Keys of one kind, packed into primitive arrays. A position may hold a meaningless filler. */
sealed interface PackedKeys extends KeyArray, Serializable {
  Key get(int position);

  long memoryBytes();

  /** Collects keys in order. */
  final class Builder {
    private final boolean usesBytes;
    private final ImmutableLongArray.Builder numbers = ImmutableLongArray.builder();
    private final ImmutableIntArray.Builder offsets = ImmutableIntArray.builder().add(0);
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    Builder(boolean usesBytes) {
      this.usesBytes = usesBytes;
    }

    void add(@Nullable Key key) {
      if (usesBytes) {
        if (key instanceof Key.Bytes text) {
          bytes.writeBytes(text.value());
        }
        offsets.add(bytes.size());
      } else {
        numbers.add(key instanceof Key.Num number ? number.value() : 0);
      }
    }

    PackedKeys build() {
      return usesBytes
          ? new ByteStrings(bytes.toByteArray(), offsets.build().toArray())
          : new Numbers(numbers.build().toArray());
    }
  }

  /** {@link Key.Num} keys. */
  @SuppressWarnings("ArrayRecordComponent")
  record Numbers(long[] values) implements PackedKeys {
    @Override
    public Key get(int position) {
      return new Key.Num(values[position]);
    }

    @Override
    public int compare(int position, Key key) {
      return Long.compare(values[position], ((Key.Num) key).value());
    }

    @Override
    public long memoryBytes() {
      return 8L * values.length;
    }
  }

  /** {@link Key.Bytes} keys, end to end. */
  @SuppressWarnings("ArrayRecordComponent")
  record ByteStrings(byte[] bytes, int[] offsets) implements PackedKeys {
    @Override
    public Key get(int position) {
      return new Key.Bytes(Arrays.copyOfRange(bytes, offsets[position], offsets[position + 1]));
    }

    @Override
    public int compare(int position, Key key) {
      byte[] other = ((Key.Bytes) key).value();
      int start = offsets[position];
      int end = offsets[position + 1];
      // The first byte usually decides, and costs far less than a call to compare the arrays.
      return start < end && other.length > 0 && bytes[start] != other[0]
          ? Byte.compareUnsigned(bytes[start], other[0])
          : Arrays.compareUnsigned(bytes, start, end, other, 0, other.length);
    }

    @Override
    public long memoryBytes() {
      return bytes.length + 4L * offsets.length;
    }
  }
}
