package dev.turnout.support;

import com.google.common.collect.Maps;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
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
import scala.Option;
import scala.Product;
import scala.collection.immutable.Seq;

/** Every reach into Spark by reflection. Loading this class checks that each still fits. */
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

  /** Hive's analyzer inherits the field, and some releases of Spark leave it empty. */
  public static void setHintRules(Analyzer analyzer, Seq<Rule<LogicalPlan>> rules) {
    set(HINT_RULES, analyzer, rules);
  }

  /** An operator of the same kind as {@code like}, given its constructor's arguments. */
  public static SparkPlan aggregate(BaseAggregateExec like, Object... arguments) {
    return (SparkPlan)
        Scalas.io(
            () -> Objects.requireNonNull(AGGREGATES.get(like.getClass())).newInstance(arguments));
  }

  /** As a case class's {@code copy(part = value)}, whatever other parts this Spark gives it. */
  @SuppressWarnings("unchecked")
  public static <T extends Product> T copy(T old, String part, Object value) {
    Object[] parts = Scalas.list(old.productIterator().toSeq()).toArray();
    parts[old.productElementNames().indexOf(part)] = value;
    return (T) Scalas.io(() -> MethodUtils.invokeMethod(old, "copy", parts));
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
