package dev.turnout.proxy.sync;

import java.util.Objects;

/** The logs do not show how a follower differs from its primary. The message says why not. */
final class Unproven extends Exception {
  private static final long serialVersionUID = 1L;

  Unproven(String why) {
    super(why);
  }

  String why() {
    return Objects.requireNonNull(getMessage());
  }
}
