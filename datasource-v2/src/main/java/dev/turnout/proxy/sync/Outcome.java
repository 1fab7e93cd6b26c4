package dev.turnout.proxy.sync;

import dev.turnout.delta.DataFile;
import dev.turnout.delta.rewrite.TableRewrite;
import java.util.ConcurrentModificationException;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;

/** What a call did to a follower. */
public record Outcome(Action action, List<DataFile> added, List<DataFile> removed) {
  static final Outcome NOTHING = new Outcome(Action.NOTHING, List.of(), List.of());

  /** The most attempts. A lost race means that another writer made progress, so few are needed. */
  private static final int MAX_ATTEMPTS = 10;

  /** The kind of change that was made. A procedure shows the name in lower case. */
  public enum Action {
    NOTHING,
    /** Only the follower's marker or schema changed. */
    MARKED,
    APPENDED,
    PATCHED,
    RECOPIED,
    MERGED;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static Outcome of(Action action, TableRewrite rewrite) {
    return new Outcome(action, rewrite.added(), rewrite.removed());
  }

  public static Outcome retrying(Supplier<Outcome> attempt) {
    for (int attempts = 1; ; attempts++) {
      try {
        return attempt.get();
      } catch (ConcurrentModificationException lostRace) {
        if (attempts == MAX_ATTEMPTS) {
          throw lostRace;
        }
      }
    }
  }
}
