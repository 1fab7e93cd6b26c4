package dev.turnout.terms;

import com.google.common.base.CharMatcher;
import java.nio.charset.StandardCharsets;
import java.text.Normalizer;
import java.util.Arrays;
import java.util.Locale;

/**
 * Folds text to its words, with spaces between them. Each character is folded by itself, so a part
 * of a text folds to a part of the folded text.
 *
 * <p>A text has the same words as its upper and lower case, by any locale and any version of
 * Unicode. So accents go, and only those cased letters count whose partners are long settled. In
 * Chinese, Japanese and Korean each character is a word. Everything else is a space, also a byte
 * that is not UTF-8. Stored indexes depend on this mapping, so it must never change.
 */
final class Folding {
  static final byte SPACE = ' ';

  /** The most bytes that one byte folds to. */
  static final int MAX_GROWTH = 2;

  private static final byte[] SEPARATOR = {SPACE};

  /** The letters and digits that a cased character may fold to. */
  private static final CharMatcher KEPT =
      CharMatcher.inRange('a', 'z')
          .or(CharMatcher.inRange('0', '9'))
          .or(CharMatcher.anyOf("æðøþđħłŋœ"))
          .or(CharMatcher.inRange('α', 'ω'))
          .or(CharMatcher.inRange('\u0430', '\u052F'));

  private static final CharMatcher ACCENTS = CharMatcher.inRange('\u0300', '\u036F');

  /** Latin, Greek and Cyrillic, with the signs and ligatures whose other case lies in them. */
  private static final int[] CASED = {
    0, 0x52F, 0x1C80, 0x1C88, 0x1E00, 0x1FFF, 0x2126, 0x212B, 0xFB00, 0xFB06
  };

  /** The scripts from Hebrew to Myanmar, and Khmer. */
  private static final int[] CASELESS = {0x590, 0x109F, 0x1780, 0x17FF};

  /** Kana, Han and Hangul. */
  private static final int[] SINGLE = {
    0x3040, 0x9FFF, 0xAC00, 0xD7A3, 0xF900, 0xFAFF, 0x20000, 0x3FFFF
  };

  private static final byte[][] FOLDED = new byte[CASED[CASED.length - 1] + 1][];
  private static final byte[] ASCII = new byte[0x80];

  static {
    for (int point = 0; point < FOLDED.length; point++) {
      FOLDED[point] = isIn(CASED, point) ? foldCased(point) : SEPARATOR;
    }
    for (int point = 0; point < ASCII.length; point++) {
      ASCII[point] = FOLDED[point][0];
    }
  }

  private Folding() {}

  private static byte[] foldCased(int point) {
    String lower =
        Character.toString(point)
            .toLowerCase(Locale.ROOT)
            .toUpperCase(Locale.ROOT)
            .toLowerCase(Locale.ROOT);
    return KEPT.negate()
        .replaceFrom(ACCENTS.removeFrom(Normalizer.normalize(lower, Normalizer.Form.NFD)), ' ')
        .getBytes(StandardCharsets.UTF_8);
  }

  private static boolean isIn(int[] ranges, int point) {
    for (int range = 0; range < ranges.length; range += 2) {
      if (point >= ranges[range] && point <= ranges[range + 1]) {
        return true;
      }
    }
    return false;
  }

  static byte[] fold(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    byte[] folded = new byte[MAX_GROWTH * bytes.length];
    return Arrays.copyOf(folded, fold(bytes, folded));
  }

  /** Folds UTF-8 into an array that is large enough, and returns the number of bytes written. */
  static int fold(byte[] text, byte[] into) {
    int length = 0;
    int at = 0;
    while (at < text.length) {
      if (text[at] >= 0) {
        into[length++] = ASCII[text[at++]];
        continue;
      }
      int point = codePointAt(text, at);
      int width = point < 0 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
      if (isIn(SINGLE, point)) {
        into[length++] = SPACE;
        length = append(text, at, width, into, length);
        into[length++] = SPACE;
      } else if (isIn(CASELESS, point)) {
        length = append(text, at, width, into, length);
      } else {
        byte[] folded = point >= 0 && point < FOLDED.length ? FOLDED[point] : SEPARATOR;
        length = append(folded, 0, folded.length, into, length);
      }
      at += width;
    }
    return length;
  }

  private static int append(byte[] from, int start, int count, byte[] into, int length) {
    System.arraycopy(from, start, into, length, count);
    return length + count;
  }

  /** Decodes a character of several bytes, or returns -1 if none starts at that byte. */
  private static int codePointAt(byte[] text, int at) {
    int width = Integer.numberOfLeadingZeros(~text[at] & 0xFF) - 24;
    if (width < 2 || width > 4 || at + width > text.length) {
      return -1;
    }
    int point = text[at] & (0x7F >> width);
    for (int next = at + 1; next < at + width; next++) {
      if ((text[next] & 0xC0) != 0x80) {
        return -1;
      }
      point = (point << 6) | (text[next] & 0x3F);
    }
    return point < (width == 2 ? 0x80 : width == 3 ? 0x800 : 0x10000) ? -1 : point;
  }
}
