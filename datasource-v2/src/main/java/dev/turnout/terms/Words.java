package dev.turnout.terms;

import com.google.common.primitives.Bytes;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A text has a term for each of its {@link Folding folded} words: the classes of the word's bytes,
 * its length, and the word.
 *
 * <p>So the dictionary is grouped by classes and length, and a search for part of a word reads only
 * the groups that could hold it. A needle with a z skips all numbers and hexadecimal ids, and a
 * whole id is sought, since no word of its classes is longer.
 *
 * <p>A word over {@link #MAX_WORD_BYTES} gives pieces of that length, which overlap by half. Its
 * first piece starts it, and its last ends it.
 */
final class Words implements Tokenizer {
  static final int MAX_WORD_BYTES = 64;

  /** Any stretch of a long word that has this many bytes lies within one piece. */
  static final int OVERLAP_BYTES = MAX_WORD_BYTES / 2;

  /** The length in the term of a piece. */
  static final int PIECE = MAX_WORD_BYTES + 1;

  /** One bit each for digits, a to f, g to z, and bytes beyond ASCII. */
  static final int ALL_CLASSES = 15;

  private static final int MAX_TEXT_BYTES = 1 << 20;

  private final byte[] term = new byte[2 + MAX_WORD_BYTES];
  private byte[] folded = new byte[0];

  @Override
  public boolean split(Object value, Sink sink) {
    UTF8String text = (UTF8String) value;
    if (text.numBytes() > MAX_TEXT_BYTES) {
      return false;
    }
    folded = Bytes.ensureCapacity(folded, Folding.MAX_GROWTH * text.numBytes(), 1 << 10);
    int length = Folding.fold(text.getBytes(), folded);
    int start = 0;
    for (int end = 0; end <= length; end++) {
      if (end == length || folded[end] == Folding.SPACE) {
        giveWord(start, end, sink);
        start = end + 1;
      }
    }
    return true;
  }

  private void giveWord(int start, int end, Sink sink) {
    if (end - start > MAX_WORD_BYTES) {
      for (int from = start; from < end - MAX_WORD_BYTES; from += OVERLAP_BYTES) {
        give(from, MAX_WORD_BYTES, PIECE, sink);
      }
      give(end - MAX_WORD_BYTES, MAX_WORD_BYTES, PIECE, sink);
    } else if (end > start) {
      give(start, end - start, end - start, sink);
    }
  }

  private void give(int start, int count, int length, Sink sink) {
    term[0] = (byte) classesOf(folded, start, count);
    term[1] = (byte) length;
    System.arraycopy(folded, start, term, 2, count);
    sink.accept(term, 2 + count);
  }

  static int classesOf(byte[] word, int start, int count) {
    int classes = 0;
    for (int at = start; at < start + count; at++) {
      classes |= word[at] < 0 ? 8 : word[at] <= '9' ? 1 : word[at] <= 'f' ? 2 : 4;
    }
    return classes;
  }
}
