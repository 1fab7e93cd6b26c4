package dev.turnout.files;

import com.google.common.primitives.ImmutableIntArray;
import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import java.io.ByteArrayOutputStream;
import java.io.Serializable;

/** A sequence of one column's {@link Bounds}, in primitive arrays. */
final class PackedBounds implements Serializable {
  private static final long serialVersionUID = 1L;

  private static final int HAS_MIN = 1;
  private static final int HAS_MAX = 2;
  private static final int EXACT = 4;
  private static final int MAY_HAVE_VALUE = 8;
  private static final int MAY_HAVE_NULL = 16;
  private static final int PROVES = 32;

  private final PackedKeys mins;
  private final PackedKeys maxes;
  private final byte[] flags;
  private final int[] nulls;

  private PackedBounds(Builder builder) {
    mins = builder.mins.build();
    maxes = builder.maxes.build();
    flags = builder.flags.toByteArray();
    nulls = builder.nulls.build().toArray();
  }

  Bounds get(int entry) {
    return new Bounds(
        has(entry, HAS_MIN) ? mins.get(entry) : null,
        has(entry, HAS_MAX) ? maxes.get(entry) : null,
        has(entry, EXACT)
            ? Bounds.Trust.ANSWERS
            : has(entry, PROVES) ? Bounds.Trust.PROVES : Bounds.Trust.SKIPS,
        has(entry, MAY_HAVE_VALUE),
        has(entry, MAY_HAVE_NULL),
        nulls[entry]);
  }

  boolean mayMatch(int entry, Domain domain) {
    return (has(entry, MAY_HAVE_NULL) && domain.hasNull())
        || (has(entry, MAY_HAVE_VALUE) && mayReach(entry, domain, true));
  }

  boolean mustMatch(int entry, Domain domain) {
    return has(entry, PROVES)
        && (!has(entry, MAY_HAVE_NULL) || domain.hasNull())
        && !(has(entry, MAY_HAVE_VALUE) && mayReach(entry, domain, false));
  }

  /** Whether an entry's bounds touch a segment that is {@code inside} the domain, or outside. */
  private boolean mayReach(int entry, Domain domain, boolean inside) {
    int first = has(entry, HAS_MIN) ? domain.segmentOf(mins, entry) : 0;
    if (domain.isInside(first) == inside) {
      return true;
    }
    return has(entry, HAS_MAX) ? domain.isPast(first, maxes, entry) : first < domain.lastSegment();
  }

  private boolean has(int entry, int flag) {
    return (flags[entry] & flag) != 0;
  }

  long memoryBytes() {
    return mins.memoryBytes() + maxes.memoryBytes() + 5L * flags.length;
  }

  static final class Builder {
    private final PackedKeys.Builder mins;
    private final PackedKeys.Builder maxes;
    private final ByteArrayOutputStream flags = new ByteArrayOutputStream();
    private final ImmutableIntArray.Builder nulls = ImmutableIntArray.builder();

    Builder(KeyType type) {
      mins = new PackedKeys.Builder(type.usesBytes());
      maxes = new PackedKeys.Builder(type.usesBytes());
    }

    Builder add(Bounds bounds) {
      mins.add(bounds.min());
      maxes.add(bounds.max());
      flags.write(
          (bounds.min() != null ? HAS_MIN : 0)
              | (bounds.max() != null ? HAS_MAX : 0)
              | (bounds.exact() ? EXACT : 0)
              | (bounds.trust() != Bounds.Trust.SKIPS ? PROVES : 0)
              | (bounds.mayHaveValue() ? MAY_HAVE_VALUE : 0)
              | (bounds.mayHaveNull() ? MAY_HAVE_NULL : 0));
      nulls.add(bounds.nulls() > Integer.MAX_VALUE ? -1 : (int) bounds.nulls());
      return this;
    }

    Builder copy(KeyType type) {
      Builder copy = new Builder(type);
      PackedBounds added = build();
      for (int entry = 0; entry < flags.size(); entry++) {
        copy.add(added.get(entry));
      }
      return copy;
    }

    PackedBounds build() {
      return new PackedBounds(this);
    }
  }
}
