package dev.turnout.index;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.Definition;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Column;
import dev.turnout.domain.Constraint;
import dev.turnout.domain.Domain;
import dev.turnout.domain.KeyType;
import dev.turnout.errors.UserError;
import dev.turnout.memory.Caches;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.support.Cancellation;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * An index's definition, bound to the columns that its table has now.
 *
 * @param held the table's columns that its entries hold, by the names that queries use
 * @param schema of its files: those columns by physical name, the hidden keys, file and position
 * @param zone set if it holds a timestamp partition, whose value depends on the reader's zone
 * @param fromPartitions those of {@code schema}'s columns whose values come from the log
 */
public record Index(
    IndexDefinition definition,
    IndexKind kind,
    String keyText,
    String aggregateText,
    List<IndexKey> keys,
    StructType held,
    StructType schema,
    String zone,
    Set<String> fromPartitions) {
  public static final StructField FILE =
      DataTypes.createStructField("_turnout_file", DataTypes.IntegerType, true);
  public static final StructField POSITION =
      DataTypes.createStructField("_turnout_position", DataTypes.IntegerType, true);

  /** A bound index, or the reason why its definition does not fit the table or the session. */
  public record Binding(@Nullable Index index, @Nullable String problem) {}

  private static final Caches.Region<List<Object>, Binding> BOUND =
      new Caches.Region<>(binding -> 16 << 10);

  public static Binding bind(IndexDefinition definition, DeltaSnapshot table) {
    return BOUND.get(
        List.of(
            definition,
            table.tableId(),
            table.definition(),
            table.zone(),
            DerivedKey.settings(table.conf())),
        () -> {
          try {
            return new Binding(of(definition, table), null);
          } catch (Exception unfit) {
            Cancellation.passOn(unfit);
            return new Binding(null, UserError.textOf(unfit));
          }
        });
  }

  private static Index of(IndexDefinition definition, DeltaSnapshot table) {
    if (!definition.hasKnownFormat()) {
      throw new IllegalStateException("a later release of Turnout made it");
    }

    SortKeys stored = new SortKeys(definition.keys());
    stored
        .objection()
        .ifPresent(
            why -> {
              throw new IllegalStateException("its key " + why);
            });
    definition
        .aggregates()
        .objectionAsAggregates()
        .ifPresent(
            why -> {
              throw new IllegalStateException("its aggregate " + why);
            });
    SortKeys text = shown(stored, "keys", table);
    SortKeys aggregates = shown(definition.aggregates(), "aggregates", table);
    IndexKind named = IndexKind.named(definition.kind()).orElseThrow();
    List<IndexKey> keys = named.keys(text, table);
    IndexKind kind = named.over(keys, aggregates, table);
    if (!IndexKey.meaningsOf(keys, aggregates, table).equals(definition.meanings())) {
      throw new IllegalStateException(
          "its expression was indexed under other settings or column types");
    }
    StructType held =
        new StructType(
            Arrays.stream(table.schema().fields())
                .filter(
                    field -> {
                      String physical =
                          table
                              .columns()
                              .physicalPath(
                                  new Column(List.of(field.name()), KeyType.of(field.dataType())))
                              .get(0);
                      // No file stores VOID, and Spark's reader cannot seek past its values.
                      boolean included =
                          kind.mirrorsRows()
                              && (definition.include().equals(IndexDefinition.ALL)
                                  || definition.include().contains(physical)
                                  || keys.stream().anyMatch(key -> key.isFlag(field.name())))
                              && !field.dataType().existsRecursively(NullType.class::isInstance);
                      return included
                          || keys.stream().anyMatch(key -> key.stored().root().equals(physical));
                    })
                .toArray(StructField[]::new));
    StructType schema = StoredJson.schema(table.columns().physicalSchema(held).asNullable().json());
    Set<String> fromPartitions = new HashSet<>();
    for (int column = 0; column < held.size(); column++) {
      if (table.isPartitionColumn(held.apply(column).name())) {
        fromPartitions.add(schema.apply(column).name());
      }
    }
    keys.stream()
        .filter(key -> Exprs.columnNames(key.value()).stream().anyMatch(table::isPartitionColumn))
        .forEach(key -> fromPartitions.add(key.stored().root()));
    for (IndexKey key : keys) {
      schema =
          key.isHidden() ? schema.add(key.stored().root(), key.stored().type().dataType()) : schema;
    }
    for (StructField column : kind.columns()) {
      schema = schema.add(column);
    }
    boolean zoned =
        table.partitionSchema().exists(field -> field.dataType() instanceof TimestampType);
    return new Index(
        definition,
        kind,
        text.text(),
        aggregates.text(),
        keys,
        held,
        schema.add(FILE).add(POSITION),
        zoned ? table.zone().getId() : "",
        fromPartitions);
  }

  /** Returns stored text with its columns under the names that the table shows. */
  private static SortKeys shown(SortKeys stored, String what, DeltaSnapshot table) {
    return stored.renamed(
        path ->
            table
                .columns()
                .logicalPath(path)
                .orElseThrow(
                    () ->
                        new IllegalStateException(
                            "a column that its " + what + " read has been dropped")));
  }

  /** Whether the index holds a top-level column, given by logical name, or computes from it. */
  public boolean reads(String column) {
    return held.getFieldIndex(column).isDefined()
        || kind.values(keys).stream().anyMatch(value -> Exprs.columnNames(value).contains(column));
  }

  public String name() {
    return definition.name();
  }

  /** Whether another index is of the same kind and has the same keys, however they were spelt. */
  public boolean hasKeysOf(Index other) {
    return kind.name().equals(other.kind.name())
        && Lists.transform(keys, IndexKey::form)
            .equals(Lists.transform(other.keys, IndexKey::form));
  }

  /** Whether the entries are the table's rows in the order of a column. */
  public boolean seeks(Column column) {
    return kind().mirrorsRows() && leading().column().equals(column);
  }

  /** Whether some domains of the table's columns rule out any value of the leading key. */
  public boolean narrows(Map<Column, Domain> domains) {
    return implied(domains).get(0).restrictsValues();
  }

  /** Whether some part of a constraint, however deep, is one that the index can search for. */
  public boolean narrowsAny(Constraint rows) {
    return rows.leaves().anyMatch(leaf -> narrows(Map.of(leaf.column(), leaf.domain())))
        || rows.searches().anyMatch(search -> search.column().equals(leading().column()));
  }

  /** See {@link IndexKind#implied}. */
  public List<Domain> implied(Map<Column, Domain> domains) {
    return kind().implied(keys, domains);
  }

  public Stream<DerivedKey> derivedKeys() {
    return keys.stream().flatMap(key -> Stream.ofNullable(key.derived()));
  }

  public List<KeyType> keyTypes() {
    return keys.stream().map(key -> key.stored().type()).toList();
  }

  public IndexKey leading() {
    return keys.get(0);
  }

  /** Whether a run holds some of the index's stored columns in a form that can still be read. */
  public boolean canRead(Run run, Collection<String> columns) {
    StructType own = run.fields();
    return run.zone().equals(zone)
        && Postings.areIn(own) == Postings.areIn(schema)
        && (run.partitions() != null || Collections.disjoint(columns, fromPartitions))
        && RunKeys.of(run, keyTypes()).isPresent()
        && columns.stream()
            .allMatch(
                name ->
                    own.getFieldIndex(name).isDefined()
                        && readsAs(own.apply(name).dataType(), schema.apply(name).dataType()));
  }

  /**
   * Whether a stored type can be read as the current one. Only integers may have been widened,
   * since any other widening changes how a key's bounds are encoded.
   */
  private static boolean readsAs(DataType stored, DataType now) {
    return stored.equals(now)
        || (stored instanceof IntegralType
            && now instanceof IntegralType
            && Definition.isWidening(stored, now));
  }

  public List<String> keyColumns() {
    return keys.stream().map(key -> key.stored().root()).toList();
  }

  /** Whether a run has just the columns that a new one would. */
  public boolean isCurrent(Run run) {
    return run.fields().size() == schema.size() && canRead(run, List.of(schema.fieldNames()));
  }

  /** The filters that a constraint puts on the stored keys. */
  public List<RowFilter> filtersFor(Map<Column, Domain> domains) {
    List<Domain> implied = implied(domains);
    return IntStream.range(0, keys.size())
        .filter(key -> !implied.get(key).equals(Domain.ALL))
        .mapToObj(
            key -> RowFilter.of(keys.get(key).stored(), implied.get(key), RowFilter.Duty.EXACT))
        .toList();
  }

  /** Returns a summary as it would be with only the totals that are among some stored columns. */
  public Index withTotals(Collection<String> columns) {
    SummaryKind fewer =
        new SummaryKind(
            ((SummaryKind) kind)
                .totals().stream()
                    .filter(total -> columns.contains(total.column().name()))
                    .toList());
    StructField[] kept =
        Arrays.stream(schema.fields())
            .filter(column -> !kind.columns().contains(column) || fewer.columns().contains(column))
            .toArray(StructField[]::new);
    return new Index(
        definition,
        fewer,
        keyText,
        aggregateText,
        keys,
        held,
        new StructType(kept),
        zone,
        fromPartitions);
  }

  /** Whether this summary has every key and every total of another. */
  public boolean summarisesAllOf(Index other) {
    return Lists.transform(keys, IndexKey::form)
            .containsAll(Lists.transform(other.keys, IndexKey::form))
        && kind.columns().containsAll(other.kind.columns());
  }
}
