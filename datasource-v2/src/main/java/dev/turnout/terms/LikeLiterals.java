package dev.turnout.terms;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Finds the needles that every match of a LIKE pattern contains. */
public final class LikeLiterals {
  private LikeLiterals() {}

  /**
   * Returns the texts between the wildcards, with a space for each end of the pattern. Returns
   * empty if Spark rejects the pattern.
   */
  public static Optional<List<String>> of(String pattern, char escape) {
    List<String> needles = new ArrayList<>();
    StringBuilder needle = new StringBuilder(" ");
    for (int at = 0; at < pattern.length(); at++) {
      char next = pattern.charAt(at);
      if (next == escape) {
        if (++at == pattern.length() || ("%_" + escape).indexOf(pattern.charAt(at)) < 0) {
          return Optional.empty();
        }
        needle.append(pattern.charAt(at));
      } else if (next == '%' || next == '_') {
        needles.add(needle.toString());
        needle.setLength(0);
      } else {
        needle.append(next);
      }
    }
    needles.add(needle + " ");
    return Optional.of(needles);
  }
}
