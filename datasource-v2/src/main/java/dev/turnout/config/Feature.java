package dev.turnout.config;

import dev.turnout.errors.SetupError;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The features of Turnout that the installed Spark and Delta may rule out. The extension decides
 * that once for the JVM, at start. This class must link on any Spark, with or without Delta.
 */
@SuppressWarnings("ImmutableEnumChecker") // The installed libraries are the JVM's state too.
public enum Feature {
  /** What every other feature relies on. While it is off, they are off too. */
  CORE,
  RANGES,
  DELIMITER,
  ALIGNED,
  DRIVER,
  INDEXES,
  KEYED_WRITES,
  SMALL_WRITES,
  /** Writing the layouts of managed proxies. */
  FOLLOWERS,
  /** Erasing copies with VACUUM. While it is off, VACUUM fails on a table that may have any. */
  ERASURE;

  private volatile @Nullable String whyOff;

  public void turnOff(String reason) {
    whyOff = reason;
  }

  public boolean isOn() {
    return whyOff == null && CORE.whyOff == null;
  }

  /** Returns why the feature is off, in whole sentences, or empty if it is on. */
  public Optional<String> whyOff() {
    return Optional.ofNullable(CORE.whyOff != null ? CORE.whyOff : whyOff);
  }

  /** Throws if the feature is off, for a statement that cannot do without it. */
  public void require() {
    if (!isOn()) {
      throw new SetupError(whyOff().orElseThrow());
    }
  }

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
