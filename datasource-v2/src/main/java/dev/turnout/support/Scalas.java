package dev.turnout.support;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import scala.Option;
import scala.PartialFunction;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.jdk.javaapi.OptionConverters;
import scala.runtime.AbstractPartialFunction;

/** Conversions between Scala's types and Java's. */
public final class Scalas {
  private Scalas() {}

  /** Copies the items, since indexing into a view of Scala's linked list takes linear time. */
  public static <T> List<T> list(scala.collection.Iterable<? extends T> items) {
    List<T> list = new ArrayList<>();
    CollectionConverters.asJava(items.iterator()).forEachRemaining(list::add);
    return list;
  }

  public static <T> Seq<T> seq(Collection<? extends T> items) {
    return CollectionConverters.asScala(new ArrayList<T>(items)).toList();
  }

  @SafeVarargs
  public static <T> Seq<T> seqOf(T... items) {
    return seq(Arrays.asList(items));
  }

  public static <K, V> Map<K, V> javaMap(scala.collection.Map<K, V> map) {
    return CollectionConverters.asJava(map);
  }

  public static <K, V> scala.collection.immutable.Map<K, V> scalaMap(Map<K, V> map) {
    return scala.collection.immutable.Map.from(CollectionConverters.asScala(map));
  }

  public static <T> Optional<T> optional(Option<T> option) {
    return OptionConverters.toJava(option);
  }

  /** A function that is defined everywhere, as Catalyst's tree transforms take it. */
  public static <T> PartialFunction<T, T> total(UnaryOperator<T> function) {
    return new AbstractPartialFunction<>() {
      @Override
      public boolean isDefinedAt(T node) {
        return true;
      }

      @Override
      public T apply(T node) {
        return function.apply(node);
      }
    };
  }

  /** Throws what Scala would throw undeclared. Declared to return, so callers can write throw. */
  @SuppressWarnings("unchecked")
  public static <E extends Throwable> RuntimeException unchecked(Throwable error) throws E {
    throw (E) error;
  }

  public static <T, R> Seq<R> map(Seq<T> items, Function<T, R> function) {
    return seq(list(items).stream().map(function).toList());
  }

  /** Lets checked exceptions pass undeclared, as all of Spark does. */
  public static <T> T io(Callable<T> work) {
    try {
      return work.call();
    } catch (ExecutionException wrapped) {
      throw unchecked(Objects.requireNonNullElse(wrapped.getCause(), wrapped));
    } catch (Exception failure) {
      throw unchecked(failure);
    }
  }
}
