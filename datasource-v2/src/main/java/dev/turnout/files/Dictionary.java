package dev.turnout.files;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Numbers distinct values in the order of their arrival. It only grows, so all versions of a file
 * list share one.
 */
final class Dictionary<T> implements Serializable {
  private static final long serialVersionUID = 1L;

  private final Map<T, Integer> numbers = new HashMap<>();
  private final List<T> values = new ArrayList<>();

  synchronized int numberOf(T value) {
    return numbers.computeIfAbsent(
        value,
        added -> {
          values.add(added);
          return values.size() - 1;
        });
  }

  synchronized T get(int number) {
    return values.get(number);
  }

  synchronized int size() {
    return values.size();
  }

  /** Returns a copy of the values whose numbers are {@code first} or greater. */
  synchronized List<T> from(int first) {
    return List.copyOf(values.subList(first, values.size()));
  }
}
