package dev.turnout.rules.aligned;

import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Nodes;
import dev.turnout.catalyst.Shuffles;
import dev.turnout.domain.KeyType;
import dev.turnout.scan.Slicing;
import dev.turnout.support.Scalas;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.physical.ClusteredDistribution;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.ShuffleSpec;
import org.apache.spark.sql.catalyst.plans.physical.ShuffleSpecCollection;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * A partitioning in which task {@code i} holds all the rows whose key is in slice {@code i}. As an
 * expression it gives the {@link Shuffles address} of a row's slice, and Spark renames its key
 * along with the projections above.
 */
public final class SlicePartitioning extends Nodes.Scalar implements Partitioning {
  private static final long serialVersionUID = 1L;

  private final Expression key;
  private final Slicing slicing;
  private final KeyType type;
  private transient int @Nullable [] addresses;

  public SlicePartitioning(Expression key, Slicing slicing) {
    super(key, slicing);
    this.key = key;
    this.slicing = slicing;
    this.type = KeyType.of(key.dataType());
  }

  /**
   * Whether {@code column} is the sliced key, and varies enough for {@code SortByPrefix} to pay.
   */
  public boolean hasVariedPrefixes(Expression column) {
    return slicing.variedPrefixes() && key.semanticEquals(column);
  }

  @Override
  public int numPartitions() {
    return slicing.count();
  }

  @Override
  public boolean satisfies0(Distribution required) {
    if (required instanceof ClusteredDistribution clustered) {
      return clustered.requireAllClusterKeys()
          ? clustered.areAllClusterKeysMatched(Scalas.seqOf(key))
          : Exprs.isAmong(key, clustered.clustering());
    }
    return Partitioning.super.satisfies0(required);
  }

  @Override
  public ShuffleSpec createShuffleSpec(ClusteredDistribution distribution) {
    List<Expression> joinKeys = Scalas.list(distribution.clustering());
    return new Spec(
        slicing,
        IntStream.range(0, joinKeys.size())
            .filter(i -> joinKeys.get(i).semanticEquals(key))
            .boxed()
            .toList());
  }

  /** The slicing of one side of a join, whose keys have the sliced key at {@code positions}. */
  private record Spec(Slicing slicing, List<Integer> positions) implements ShuffleSpec {
    @Override
    public int numPartitions() {
      return slicing.count();
    }

    @Override
    public boolean isCompatibleWith(ShuffleSpec other) {
      if (other instanceof ShuffleSpecCollection several) {
        return several.specs().exists(this::isCompatibleWith);
      }
      return other instanceof Spec spec
          && !Collections.disjoint(positions, spec.positions)
          && slicing.cuts().equals(spec.slicing.cuts());
    }

    /** Spark keeps a join's sides in place only if one of them could be matched by a shuffle. */
    @Override
    public boolean canCreatePartitioning() {
      return slicing.joined() && !positions.isEmpty();
    }

    @Override
    public Partitioning createPartitioning(Seq<Expression> otherKeys) {
      return new HashPartitioning(
          Scalas.seqOf(new SlicePartitioning(otherKeys.apply(positions.get(0)), slicing)),
          slicing.count());
    }
  }

  @Override
  public Object eval(InternalRow row) {
    if (addresses == null) {
      addresses = Shuffles.addresses(slicing.count());
    }
    Object value = key.eval(row);
    return addresses[value == null ? 0 : Slicing.sliceOf(type.encode(value), slicing.cuts())];
  }

  @Override
  public DataType dataType() {
    return DataTypes.IntegerType;
  }
}
