package dev.turnout.rules.keys;

import java.io.Serializable;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A reference that is lost when its holder is sent to an executor. */
final class DriverOnly<T> implements Serializable {
  private static final long serialVersionUID = 1L;

  private final transient @Nullable T value;

  DriverOnly(T value) {
    this.value = value;
  }

  T get() {
    return Objects.requireNonNull(value, "only the driver has this");
  }

  @Override
  public String toString() {
    return value == null ? "" : value.getClass().getSimpleName();
  }
}
