package dev.turnout.support;

import java.util.BitSet;

/** Set operations that leave their operands as they are. */
public final class BitSets {
  private BitSets() {}

  public static BitSet both(BitSet left, BitSet right) {
    BitSet result = (BitSet) left.clone();
    result.and(right);
    return result;
  }

  public static BitSet either(BitSet left, BitSet right) {
    BitSet result = (BitSet) left.clone();
    result.or(right);
    return result;
  }

  public static BitSet minus(BitSet left, BitSet right) {
    BitSet result = (BitSet) left.clone();
    result.andNot(right);
    return result;
  }
}
