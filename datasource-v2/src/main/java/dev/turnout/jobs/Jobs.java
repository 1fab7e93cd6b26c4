package dev.turnout.jobs;

import com.google.common.collect.Lists;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.SparkSession;
import scala.reflect.ClassTag$;

/**
 * Moves Turnout's own objects to tasks and back. They travel as bytes that Java's serializer made,
 * since an application may choose Kryo, which cannot copy records or immutable collections.
 */
public final class Jobs {
  private Jobs() {}

  /** Spreads the items, in order, over at most {@code tasks} tasks and at least one. */
  public static <T> JavaRDD<T> distribute(SparkSession session, List<T> items, int tasks) {
    int count = Math.max(1, Math.min(tasks, items.size()));
    List<byte[]> shares =
        IntStream.range(0, count)
            .mapToObj(
                task ->
                    items.subList(
                        (int) ((long) items.size() * task / count),
                        (int) (items.size() * (task + 1L) / count)))
            .map(share -> pack(new ArrayList<>(share)))
            .toList();
    return new JavaSparkContext(session.sparkContext())
        .parallelize(shares, count)
        .flatMap(share -> Jobs.<List<T>>unpack(share).iterator());
  }

  public static <T> List<T> collect(JavaRDD<T> items) {
    return items
        .mapPartitions(own -> List.of(pack(Lists.newArrayList(own))).iterator())
        .collect()
        .stream()
        .flatMap(share -> Jobs.<List<T>>unpack(share).stream())
        .toList();
  }

  /** Returns the first item, running no more tasks than it takes to find one. */
  public static <T> Optional<T> first(JavaRDD<T> items) {
    return items.map(Jobs::pack).take(1).stream().findFirst().map(Jobs::<T>unpack);
  }

  /** Merges the items on executors first. There must be at least one. */
  public static <T> T treeReduce(JavaRDD<T> items, Function2<T, T, T> merge) {
    return unpack(
        items
            .map(Jobs::pack)
            .treeReduce((left, right) -> pack(merge.call(unpack(left), unpack(right)))));
  }

  static byte[] pack(Object value) {
    return JavaUtils.bufferToArray(serializer().serialize(value, ClassTag$.MODULE$.Any()));
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Each caller packed the bytes.
  static <T> T unpack(byte[] bytes) {
    return (T) serializer().deserialize(ByteBuffer.wrap(bytes), ClassTag$.MODULE$.Any());
  }

  private static SerializerInstance serializer() {
    return SparkEnv.get().closureSerializer().newInstance();
  }
}
