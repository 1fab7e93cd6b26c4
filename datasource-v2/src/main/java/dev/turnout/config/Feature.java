package dev.turnout.config;

import dev.turnout.errors.SetupError;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The parts of Turnout that the installed Spark and Delta may rule out. The extension decides that
 * once for the JVM, at start. This class must link on any Spark, with or without Delta.
 */
@SuppressWarnings("ImmutableEnumChecker") // The installed libraries are the JVM's state too.
public enum Feature {
  /** All that the others rely on. While it is off, so are they. */
  CORE,
  RANGES,
  DELIMITER,
  ALIGNED,
  DRIVER,
  INDEXES,
  KEYED_WRITES,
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

  /** One or more whole sentences. */
  public Optional<String> whyOff() {
    return Optional.ofNullable(CORE.whyOff != null ? CORE.whyOff : whyOff);
  }

  /** Fails a statement that cannot do without this part. */
  public void require() {
    if (!isOn()) {
      throw new SetupError(whyOff().orElseThrow());
    }
  }

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
