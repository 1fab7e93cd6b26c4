package dev.turnout.support;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.BitSet;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** Compressed sets of files and of row positions. */
public final class Bitmaps {
  private Bitmaps() {}

  /** Reads Roaring's portable 64-bit format. */
  public static Roaring64NavigableMap parse(byte[] portable) {
    Roaring64NavigableMap rows = new Roaring64NavigableMap();
    try {
      rows.deserializePortable(new DataInputStream(new ByteArrayInputStream(portable)));
    } catch (IOException e) {
      throw Scalas.unchecked(e);
    }
    return rows;
  }

  public static byte[] bytesOf(Roaring64NavigableMap rows) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      rows.serializePortable(new DataOutputStream(bytes));
    } catch (IOException e) {
      throw Scalas.unchecked(e);
    }
    return bytes.toByteArray();
  }

  /** Returns a set of files in a form that is small to send, however high their numbers. */
  public static RoaringBitmap of(BitSet files) {
    return RoaringBitmap.bitmapOf(files.stream().toArray());
  }

  public static Roaring64NavigableMap range(long from, long until) {
    Roaring64NavigableMap rows = new Roaring64NavigableMap();
    if (from < until) {
      rows.addRange(from, until);
    }
    return rows;
  }
}
