package dev.turnout.terms;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.common.primitives.Bytes;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.TermPattern;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the {@link Words} that a text must have if it contains a needle.
 *
 * <pre>
 * needle   "ection reset by pe"
 * words    *ection, reset, by, pe*
 * </pre>
 *
 * The inner words are whole. The first may be the end of a longer word, and the last the start of
 * one. To say that a needle starts or ends the text, give it a space on that side.
 */
public final class Needles {
  /** A shorter part of a word is in too many words to be worth finding. */
  private static final int MIN_INFIX_BYTES = 3;

  private static final int MIN_AFFIX_BYTES = 2;

  /** Of a longer needle, only so many of the longest words are sought. */
  private static final int MAX_WORDS = 12;

  private Needles() {}

  @SuppressWarnings("ArrayRecordComponent")
  private record Word(byte[] bytes, boolean startsWord, boolean endsWord) {
    boolean isLongEnough() {
      return bytes.length
          >= (startsWord && endsWord
              ? 1
              : startsWord || endsWord ? MIN_AFFIX_BYTES : MIN_INFIX_BYTES);
    }

    byte[] first(int count) {
      return Arrays.copyOf(bytes, Math.min(count, bytes.length));
    }

    byte[] last(int count) {
      return Arrays.copyOfRange(bytes, Math.max(0, bytes.length - count), bytes.length);
    }

    String text() {
      return (startsWord ? "" : "*")
          + new Key.Bytes(first(Words.MAX_WORD_BYTES))
          + (endsWord ? "" : "*");
    }
  }

  /** Returns patterns that a text with the needle matches all of. There may be none. */
  public static List<TermPattern> patternsOf(String needle) {
    return longestWords(needle).limit(MAX_WORDS).map(Needles::patternOf).distinct().toList();
  }

  /** Returns the term of the longest word of a whole text, or empty if it has no word. */
  public static Optional<Key> longestTermOf(String text) {
    return longestWords(" " + text + " ")
        .filter(word -> word.startsWord && word.endsWord)
        .findFirst()
        .map(Needles::termOf);
  }

  private static Stream<Word> longestWords(String needle) {
    List<Word> words = new ArrayList<>();
    // U+FFFD stands for malformed bytes of the needle too, which may be part of a letter in a text.
    for (String known : Splitter.on('\uFFFD').split(needle)) {
      byte[] folded = Folding.fold(known);
      int start = 0;
      for (int end = 0; end <= folded.length; end++) {
        if (end == folded.length || folded[end] == Folding.SPACE) {
          words.add(
              new Word(Arrays.copyOfRange(folded, start, end), start > 0, end < folded.length));
          start = end + 1;
        }
      }
    }
    return words.stream()
        .filter(Word::isLongEnough)
        .sorted(Comparator.comparingInt(word -> -word.bytes.length));
  }

  private static TermPattern patternOf(Word word) {
    if (word.startsWord) {
      return TermPattern.of(
          word.endsWord ? Domain.of(termOf(word)) : startingWith(word), word.text());
    }
    byte[] part = word.endsWord ? word.last(Words.MAX_WORD_BYTES) : word.first(Words.OVERLAP_BYTES);
    int longer = Math.min(word.bytes.length + 1, Words.PIECE);
    List<Domain> terms = Lists.newArrayList(Domain.of(termOf(word)));
    for (int classes : classesWith(part)) {
      terms.add(
          Domain.of(new Domain.Range(group(classes, longer), group(classes, Words.PIECE + 1))));
    }
    return new TermPattern(Domain.union(terms), new Key.Bytes(part), word.endsWord, word.text());
  }

  private static Domain startingWith(Word word) {
    byte[] start = word.first(Words.MAX_WORD_BYTES);
    List<Domain> terms = new ArrayList<>();
    for (int classes : classesWith(start)) {
      for (int length = Math.min(word.bytes.length, Words.PIECE); length <= Words.PIECE; length++) {
        Key.Bytes least = new Key.Bytes(Bytes.concat(group(classes, length).value(), start));
        terms.add(Domain.of(new Domain.Range(least, least.afterPrefix())));
      }
    }
    return Domain.union(terms);
  }

  /** Returns the term of a whole word, or of a long word's first piece. */
  private static Key termOf(Word word) {
    byte[] start = word.first(Words.MAX_WORD_BYTES);
    Key.Bytes group =
        group(Words.classesOf(start, 0, start.length), Math.min(word.bytes.length, Words.PIECE));
    return new Key.Bytes(Bytes.concat(group.value(), start));
  }

  /** Returns the sets of classes that a word with these bytes in it can have. */
  private static int[] classesWith(byte[] part) {
    int own = Words.classesOf(part, 0, part.length);
    return IntStream.rangeClosed(1, Words.ALL_CLASSES).filter(all -> (all & own) == own).toArray();
  }

  private static Key.Bytes group(int classes, int length) {
    return new Key.Bytes(new byte[] {(byte) classes, (byte) length});
  }
}
