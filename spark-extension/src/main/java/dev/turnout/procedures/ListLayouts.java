package dev.turnout.procedures;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.SortKeys;
import dev.turnout.delta.keys.DeclaredKeys;
import dev.turnout.domain.Column;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TargetState;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Target;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.connector.catalog.Table;
import org.jspecify.annotations.Nullable;

/** {@code CALL turnout.layouts(table => 't')}. */
final class ListLayouts {
  static final Procedure PROCEDURE =
      new Procedure(
          "layouts",
          "Describes each target of a proxy, or one Delta table.",
          List.of(Procedure.required("table")),
          "target STRING, keys STRING, files BIGINT, bytes BIGINT, overlap DOUBLE, versions_behind BIGINT, can_serve BOOLEAN, reason STRING",
          arguments -> states(arguments).stream().map(ListLayouts::describe).toList());

  private ListLayouts() {}

  private static List<TargetState> states(Arguments arguments) {
    arguments.authorize(Authorization::checkMayRead);
    Table table = arguments.table();
    if (table instanceof ProxyTable proxy) {
      return proxy.targets().inspect();
    }
    String name = arguments.text("table");
    DeltaSnapshot snapshot = IndexCalls.indexed(table);
    return List.of(new TargetState(name, new Target(name, snapshot, null), null, null));
  }

  private static Row describe(TargetState state) {
    Target target = state.target();
    if (target == null) {
      return Procedure.row(state.name(), null, null, null, null, null, false, state.problem());
    }
    DeltaSnapshot table = target.table();
    List<Column> keys = DeclaredKeys.of(table);
    return Procedure.row(
        state.name(),
        SortKeys.of(table.definition())
            .map(
                sorted ->
                    Stream.concat(
                        table.definition().partitionColumns().stream(), Stream.of(sorted.text())))
            .orElseGet(() -> keys.stream().map(Column::toString))
            .collect(Collectors.joining(", ")),
        table.fileCount(),
        table.bytes(),
        overlap(target, keys),
        state.versionsBehind(),
        state.problem() == null,
        state.problem());
  }

  /** Returns the files' overlap on the key by which they overlap least, or null with no keys. */
  private static @Nullable Double overlap(Target target, List<Column> keys) {
    ScanRequest everything =
        ScanRequest.of(
            LayoutSet.plain(target.name(), target.table()), target.table().schema(), List.of());
    return keys.stream()
        .map(key -> Math.round(everything.via(target, key).overlap(key) * 1000) / 1000.0)
        .min(Comparator.naturalOrder())
        .orElse(null);
  }
}
