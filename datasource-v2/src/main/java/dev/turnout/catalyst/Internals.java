package dev.turnout.catalyst;

import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import dev.turnout.support.Scalas;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.spark.sql.catalyst.analysis.Analyzer;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import org.apache.spark.sql.execution.datasources.parquet.SpecificParquetRecordReaderBase;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product;
import scala.collection.immutable.Seq;

/** All reflective access to Spark and Delta. Loading this class checks the access to Spark. */
public final class Internals {
  /** Where Spark's Parquet reader gets its pages. The field's type is not public. */
  private static final Field PAGE_SOURCE = field(SpecificParquetRecordReaderBase.class, "reader");

  private static final Field HINT_RULES = field(Analyzer.class, "hintResolutionRules");

  /** Spark's aggregate operators have no common way to be copied, but take the same arguments. */
  private static final Map<Class<?>, Constructor<?>> AGGREGATES =
      Maps.toMap(
          List.<Class<?>>of(
              HashAggregateExec.class, ObjectHashAggregateExec.class, SortAggregateExec.class),
          Internals::aggregateConstructor);

  /** Each case class's own {@code copy} method, which is the one with the most parameters. */
  private static final ClassValue<Method> COPIES =
      new ClassValue<>() {
        @Override
        protected Method computeValue(Class<?> type) {
          return Arrays.stream(type.getMethods())
              .filter(method -> method.getName().equals("copy"))
              .max(Comparator.comparingInt(Method::getParameterCount))
              .orElseThrow();
        }
      };

  private Internals() {}

  public static void check() {}

  /**
   * Has a reader take each row group's pages from {@code next}, and run {@code close} at its end.
   */
  public static void feed(
      SpecificParquetRecordReaderBase<?> reader, Callable<PageReadStore> next, Callable<?> close) {
    Class<?> type = PAGE_SOURCE.getType();
    InvocationHandler handler =
        (proxy, method, arguments) ->
            (method.getName().equals("readNextRowGroup") ? next : close).call();
    set(
        PAGE_SOURCE,
        reader,
        Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  /** Sets an analyzer's hint rules, which some Spark releases leave empty in Hive's analyzer. */
  public static void setHintRules(Analyzer analyzer, Seq<Rule<LogicalPlan>> rules) {
    set(HINT_RULES, analyzer, rules);
  }

  /** An operator of the same kind as {@code like}, given its constructor's arguments. */
  public static SparkPlan aggregate(BaseAggregateExec like, Object... arguments) {
    return (SparkPlan)
        Scalas.io(
            () -> Objects.requireNonNull(AGGREGATES.get(like.getClass())).newInstance(arguments));
  }

  /** Copies a case class with one field replaced, whatever other fields this Spark gives it. */
  public static <T extends Product> T copy(T old, String part, Object value) {
    return copy(old, List.of(part), value);
  }

  /** Copies a case class, with a new value for each of the named fields. */
  @SuppressWarnings("unchecked")
  public static <T extends Product> T copy(T old, List<String> names, @Nullable Object... values) {
    Object[] parts = Scalas.list(old.productIterator().toSeq()).toArray();
    for (int i = 0; i < values.length; i++) {
      parts[old.productElementNames().indexOf(names.get(i))] = values[i];
    }
    return (T) invoke(COPIES.get(old.getClass()), old, parts);
  }

  /**
   * A Scala method or constructor whose parameters differ between releases. They are matched by
   * name. A name that ends in "?" may be absent, and an Option that is not named is left empty.
   */
  public static final class Call {
    private final Executable target;

    /** For each of the target's parameters, its place among the names, or -1. */
    private final int[] places;

    private Call(Executable target, List<String> names) {
      this.target = target;
      this.places =
          Arrays.stream(target.getParameters())
              .map(Parameter::getName)
              .mapToInt(name -> Math.max(names.indexOf(name), names.indexOf(name + "?")))
              .toArray();
    }

    private boolean fits(List<String> names) {
      return IntStream.range(0, places.length)
              .allMatch(i -> places[i] >= 0 || target.getParameterTypes()[i] == Option.class)
          && IntStream.range(0, names.size())
              .allMatch(i -> names.get(i).endsWith("?") || Ints.contains(places, i));
    }

    /** Takes a value for each name, in their order. A constructor has no receiver. */
    public Object on(@Nullable Object receiver, @Nullable Object... values) {
      return invoke(
          target,
          receiver,
          Arrays.stream(places).mapToObj(at -> at < 0 ? Option.empty() : values[at]).toArray());
    }
  }

  public static Call constructor(Class<?> owner, String... names) {
    return call(owner.getName(), Arrays.stream(owner.getConstructors()), List.of(names));
  }

  public static Call method(Class<?> owner, String method, String... names) {
    return call(
        owner.getName() + "." + method,
        Arrays.stream(owner.getMethods()).filter(own -> own.getName().equals(method)),
        List.of(names));
  }

  /** Picks the fitting overload that takes the most named values, then the fewest others. */
  private static Call call(
      String what, Stream<? extends Executable> overloads, List<String> names) {
    return overloads
        .map(overload -> new Call(overload, names))
        .filter(call -> call.fits(names))
        .max(
            Comparator.<Call>comparingLong(
                    call -> Arrays.stream(call.places).filter(at -> at >= 0).count())
                .thenComparingInt(call -> -call.places.length))
        .orElseThrow(() -> new NoSuchMethodError(what + names));
  }

  private static Object invoke(Executable target, @Nullable Object receiver, Object[] arguments) {
    try {
      return target instanceof Method method
          ? method.invoke(receiver, arguments)
          : ((Constructor<?>) target).newInstance(arguments);
    } catch (ReflectiveOperationException failure) {
      throw Scalas.unchecked(Objects.requireNonNullElse(failure.getCause(), failure));
    }
  }

  private static Constructor<?> aggregateConstructor(Class<?> operator) {
    return Scalas.io(
        () ->
            operator.getConstructor(
                Option.class,
                boolean.class,
                Option.class,
                Seq.class,
                Seq.class,
                Seq.class,
                int.class,
                Seq.class,
                SparkPlan.class));
  }

  private static Field field(Class<?> owner, String name) {
    return Objects.requireNonNull(
        FieldUtils.getDeclaredField(owner, name, true), owner + " has no field " + name);
  }

  private static void set(Field field, Object owner, Object value) {
    try {
      field.set(owner, value);
    } catch (IllegalAccessException e) {
      throw Scalas.unchecked(e);
    }
  }
}
