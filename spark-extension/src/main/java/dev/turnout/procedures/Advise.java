package dev.turnout.procedures;

import dev.turnout.catalyst.Exprs;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.domain.Column;
import dev.turnout.files.FileLists;
import dev.turnout.files.TableFiles;
import dev.turnout.index.Index;
import dev.turnout.index.IndexDefinition;
import dev.turnout.index.IndexStore;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.TableName;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Workload;
import dev.turnout.support.Cancellation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/** {@code CALL turnout.advise}. */
final class Advise {
  static final Procedure PROCEDURE =
      new Procedure(
          "advise",
          "Proposes indexes for the scans that this application has planned, or for one query.",
          List.of(
              Procedure.optional("table", DataTypes.StringType),
              Procedure.optional("query", DataTypes.StringType)),
          "table STRING, keys STRING, statement STRING, scans BIGINT, bytes_saved BIGINT, estimated_bytes BIGINT",
          Advise::advise);

  private static final int SAMPLE_ROWS = 50_000;

  /** With fewer values than this, a key matches too many rows to be fetched. */
  private static final int MIN_VALUES = 50;

  /** The approximate size of an entry's file and position. */
  private static final int ENTRY_BYTES = 4;

  private Advise() {}

  private static List<Row> advise(Arguments arguments) {
    SparkSession session = SparkSession.active();
    Workload workload = Workload.SEEN;
    if (arguments.optionalText("query").isPresent()) {
      workload = new Workload();
      ExplainQuery.optimize(
          arguments.parsed("query", "Give one SQL statement.", ExplainQuery::queryOf),
          new Planning(session, new HashSet<>(), workload));
    }
    Optional<DeltaSnapshot> only =
        arguments.optionalText("table").map(name -> IndexCalls.indexed(arguments.table()));
    only.ifPresent(Authorization::checkSeesEverything);
    List<Row> rows = new ArrayList<>();
    workload
        .demands()
        .forEach(
            (wish, demand) ->
                open(wish.table())
                    .filter(
                        table ->
                            only.map(wanted -> wanted.tableId().equals(table.tableId()))
                                .orElse(true))
                    // The workload is every user's, and the estimates come from the stored values.
                    .filter(
                        table ->
                            Authorization.passes(() -> Authorization.checkSeesEverything(table)))
                    .flatMap(table -> weigh(table, wish, demand))
                    .ifPresent(rows::add));
    rows.sort(Comparator.comparingLong(row -> -row.getLong(4)));
    return rows;
  }

  /**
   * Opens a table, or returns empty if this session cannot reach it. The workload is every
   * session's, so it may name such a table.
   */
  private static Optional<DeltaSnapshot> open(String table) {
    try {
      return TableName.of(table).load().flatMap(DeltaSnapshot::latestOf);
    } catch (Exception unreachable) {
      Cancellation.passOn(unreachable);
      return Optional.empty();
    }
  }

  private static Optional<Row> weigh(
      DeltaSnapshot table, Workload.Wish wish, Workload.Demand demand) {
    IndexDefinition wanted;
    Row sample;
    String name =
        "by_"
            + StringUtils.left(
                StringUtils.strip(wish.key().toLowerCase(Locale.ROOT).replaceAll("\\W+", "_"), "_"),
                100);
    try {
      wanted = IndexDefinition.of(table, name, new SortKeys(wish.key()), Map.of(), List.of());
      if (Index.bind(wanted, table).index() == null) {
        return Optional.empty();
      }
      sample =
          table
              .rows()
              .selectExpr(wish.key())
              .toDF("k")
              .limit(SAMPLE_ROWS)
              .selectExpr("count(*)", "count(DISTINCT k)", "coalesce(avg(length(string(k))), 0D)")
              .head();
    } catch (Exception noLongerAKey) {
      Cancellation.passOn(noLongerAKey);
      return Optional.empty();
    }
    IndexStore store = IndexStore.list(table);
    Column key = Objects.requireNonNull(Index.bind(wanted, table).index()).leading().column();
    boolean exists =
        store.definitions().values().stream()
            .flatMap(other -> Stream.ofNullable(Index.bind(other, table).index()))
            .anyMatch(other -> other.leading().column().equals(key));
    long values = sample.getLong(1);
    if (exists || values < MIN_VALUES || DeclaredKeys.of(table).equals(List.of(key))) {
      return Optional.empty();
    }
    String free =
        IntStream.iterate(1, n -> n + 1)
            .mapToObj(n -> n == 1 ? name : name + "_" + n)
            .filter(own -> !store.names().contains(own))
            .findFirst()
            .orElseThrow();
    List<StructField> held =
        Arrays.stream(table.schema().fields())
            .filter(
                field ->
                    demand.columns().contains(field.name())
                        && !key.path().equals(List.of(field.name())))
            .toList();
    String include =
        Exprs.quoted(
            held.stream()
                .map(field -> QuotingUtils.quoteIfNeeded(field.name()))
                .collect(Collectors.joining(", ")));
    String statement =
        key.isDerived()
            ? "CALL turnout.add_index(table => %s, name => '%s', keys => %s%s)"
                .formatted(
                    Exprs.quoted(wish.table()),
                    free,
                    Exprs.quoted(wish.key()),
                    held.isEmpty() ? "" : ", include => " + include)
            : "CREATE INDEX %s ON %s (%s)%s"
                .formatted(
                    free,
                    wish.table(),
                    wish.key(),
                    held.isEmpty() ? "" : " OPTIONS (include = " + include + ")");
    double heldShare =
        held.stream().mapToDouble(field -> field.dataType().defaultSize()).sum()
            / table.schema().defaultSize();
    TableFiles files = FileLists.whole(table);
    // Sorted keys compress to about half of their text, and a repeated one to nothing.
    double rowBytes = ENTRY_BYTES + sample.getDouble(2) / 2 * values / sample.getLong(0);
    return Optional.of(
        Procedure.row(
            wish.table(),
            wish.key(),
            statement,
            demand.scans(),
            demand.bytes() - demand.bytes() / values,
            (long)
                (rowBytes * files.rows(files.all()).orElse(table.bytes() / 100)
                    + heldShare * table.bytes())));
  }
}
