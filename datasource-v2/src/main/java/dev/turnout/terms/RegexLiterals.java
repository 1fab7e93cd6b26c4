package dev.turnout.terms;

import com.google.common.base.Preconditions;
import com.google.common.collect.Lists;
import dev.turnout.domain.Constraint;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the needles that a text contains wherever a Java regular expression matches in it.
 *
 * <pre>
 * (timeout|refused) after \d+ ms   ==&gt;   ("timeout" or "refused") and " after " and " ms"
 * </pre>
 *
 * Only syntax that is fully recognised counts. Any other, such as a back reference or the flag x,
 * gives up on the whole expression. Case needs no care, since {@link Folding} ignores it.
 */
public final class RegexLiterals {
  private static final int MAX_LENGTH = 4_096;
  private static final int MAX_DEPTH = 16;

  /** Stands for an item that matches no one known character. */
  private static final int UNKNOWN = -1;

  private static final Pattern QUANTIFIER =
      Pattern.compile("(?:[*?+]|\\{(\\d{1,9})(?:,\\d*)?\\})[?+]?");
  private static final Pattern FLAGS = Pattern.compile("\\(\\?[idmsuU-]*\\)");
  private static final Pattern GROUP =
      Pattern.compile("\\((?:\\?(?:[idmsuU-]*:|>|<[a-zA-Z]\\w*>)|(?!\\?))");
  private static final Pattern LOOKAROUND = Pattern.compile("\\(\\?<?[=!]");
  private static final Pattern QUOTED = Pattern.compile("(?s)\\\\Q((?!\\\\E).+?)(?:\\\\E|\\z)");
  private static final Pattern CODE =
      Pattern.compile("\\\\(?:x(\\p{XDigit}{2})|u(?![dD])(\\p{XDigit}{4}))");
  private static final Pattern PUNCTUATION = Pattern.compile("\\\\([\\p{Punct} ])");

  /** Matches white space, or a place where a line or the text ends. Each of them ends a word. */
  private static final Pattern SPACE = Pattern.compile("[$^]|\\\\[tnrfsAzZ]");

  private static final Pattern ANY_OF_SOME =
      Pattern.compile("\\.|\\\\(?:[dDSwWB]|b(?!\\{)|[pP]\\{[\\w=]+\\})");

  /** Matches a class with no class inside it, and no escape that could hide its closing bracket. */
  private static final Pattern CLASS = Pattern.compile("\\[\\^?+(?:[^\\[\\]\\\\]|\\\\[^QcN])++\\]");

  private static final Pattern PLAIN = Pattern.compile("[^\\\\\\[(){*+?]");

  private final String regex;
  private final Function<String, Constraint> containing;
  private int at;

  private RegexLiterals(String regex, Function<String, Constraint> containing) {
    this.regex = regex;
    this.containing = containing;
  }

  /** Returns the rows that may match, given the rows that may contain any one needle. */
  public static Constraint rowsMatching(String regex, Function<String, Constraint> containing) {
    try {
      Preconditions.checkArgument(regex.length() <= MAX_LENGTH);
      RegexLiterals reader = new RegexLiterals(regex, containing);
      Constraint rows = reader.alternatives(0);
      // An expression that Java rejects must reach Spark's filter, which raises the error.
      return reader.at == Pattern.compile(regex).pattern().length() ? rows : Constraint.TRUE;
    } catch (IllegalArgumentException unrecognised) {
      return Constraint.TRUE;
    }
  }

  private Constraint alternatives(int depth) {
    Preconditions.checkArgument(depth <= MAX_DEPTH);
    List<Constraint> arms = Lists.newArrayList(sequence(depth));
    while (regex.startsWith("|", at)) {
      at++;
      arms.add(sequence(depth));
    }
    return Constraint.or(arms);
  }

  private Constraint sequence(int depth) {
    List<Constraint> needed = new ArrayList<>();
    StringBuilder needle = new StringBuilder();
    while (at < regex.length() && "|)".indexOf(regex.charAt(at)) < 0) {
      if (take(FLAGS) != null) {
        continue;
      }
      Constraint group = group(depth);
      int point = group == null ? character(needle) : UNKNOWN;
      MatchResult times = take(QUANTIFIER);
      boolean isNeeded = times == null || !isOptional(times);
      if (group != null && isNeeded) {
        needed.add(group);
      }
      String known = point != UNKNOWN && isNeeded ? Character.toString(point) : "";
      needle.append(known);
      if (point == UNKNOWN || times != null) {
        // A repeated character ends one needle, and starts the next.
        needed.add(containing.apply(needle.toString()));
        needle = new StringBuilder(known);
      }
    }
    needed.add(containing.apply(needle.toString()));
    return Constraint.and(needed);
  }

  private static boolean isOptional(MatchResult times) {
    return times.group(1) == null
        ? times.group().charAt(0) != '+'
        : Integer.parseInt(times.group(1)) == 0;
  }

  /** Reads a group and returns what it demands, or returns null if no group starts here. */
  private @Nullable Constraint group(int depth) {
    boolean looksAround = take(LOOKAROUND) != null;
    if (!looksAround && take(GROUP) == null) {
      return null;
    }
    Constraint inner = alternatives(depth + 1);
    Preconditions.checkArgument(regex.startsWith(")", at++));
    return looksAround ? Constraint.TRUE : inner;
  }

  /**
   * Reads an item that is no group, and returns its character. Of a quoted text it returns the
   * last, to which a quantifier would apply, and adds the others to the needle.
   */
  private int character(StringBuilder needle) {
    MatchResult quoted = take(QUOTED);
    if (quoted != null) {
      String text = quoted.group(1);
      int last = text.offsetByCodePoints(text.length(), -1);
      needle.append(text, 0, last);
      return text.codePointAt(last);
    }
    MatchResult code = take(CODE);
    if (code != null) {
      return Integer.parseInt(code.group().substring(2), 16);
    }
    MatchResult escaped = take(PUNCTUATION);
    if (escaped != null) {
      return escaped.group(1).charAt(0);
    }
    if (take(SPACE) != null) {
      return ' ';
    }
    if (take(ANY_OF_SOME) != null || take(CLASS) != null) {
      return UNKNOWN;
    }
    MatchResult plain = take(PLAIN);
    if (plain == null) {
      throw new IllegalArgumentException("Unrecognised syntax at " + at);
    }
    return plain.group().codePointAt(0);
  }

  private @Nullable MatchResult take(Pattern syntax) {
    Matcher matcher = syntax.matcher(regex).region(at, regex.length());
    if (!matcher.lookingAt()) {
      return null;
    }
    at = matcher.end();
    return matcher;
  }
}
