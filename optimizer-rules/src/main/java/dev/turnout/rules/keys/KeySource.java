package dev.turnout.rules.keys;

import java.util.List;
import java.util.Optional;

/** Where a scan finds the outer keys of a join. */
public interface KeySource {
  /** Returns one summary for each key, or empty if the outer side has not run. */
  Optional<List<KeySummary>> summaries();
}
