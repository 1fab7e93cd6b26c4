package dev.turnout.rules.delimiter;

import com.google.common.collect.Streams;
import dev.turnout.rules.plan.JoinKey;
import dev.turnout.rules.plan.Planning;
import dev.turnout.rules.plan.Plans;
import dev.turnout.rules.plan.SharedScans;
import dev.turnout.rules.plan.TurnoutRelation;
import dev.turnout.support.Scalas;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Links a join's keys to the scans that they may narrow, and reports why it skips the others. */
record Linker(SharedScans sharedScans, Planning planning) {
  /** Returns, for each scan on the inner side, the keys that reach it and are worth applying. */
  IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links(Direction direction) {
    IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links = new IdentityHashMap<>();

    for (int position = 0; position < direction.keys().size(); position++) {
      JoinKey key = direction.keys().get(position);
      KeyLineage lineage = new KeyLineage(direction.inner(), key.right());
      if (lineage.origins().isEmpty()) {
        lineage.obstacles().forEach(why -> decline(direction.inner(), why));
      }
      for (List<KeyLineage.Origin> together : lineage.origins()) {
        boolean isShared = isShared(direction, together);
        Optional<String> objection =
            isShared
                ? Optional.of("another part of the plan shares this scan")
                : objection(direction, key, together);
        boolean skipsNoFiles =
            objection.isPresent()
                && !isShared
                && together.stream()
                    .anyMatch(
                        origin ->
                            RowFilterGate.pays(
                                direction.supplier(),
                                direction.join(),
                                !direction.prunesRight(),
                                origin.scan()));
        for (KeyLineage.Origin origin : together) {
          if (objection.isPresent() && !skipsNoFiles) {
            planning.declined(DelimitJoins.NAME, origin.scan().name(), objection.get());
          } else {
            add(links, direction, position, origin, origin.grouped(), skipsNoFiles);
            if (!skipsNoFiles) {
              planning
                  .needs()
                  .pruned(origin.scan(), origin.column(), direction.supplier(), key.left());
            }
          }
        }
      }
    }
    return links;
  }

  /** Returns the keys that reach small scans, which then drop exactly the rows that lack them. */
  IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> relays(Direction direction) {
    IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links = new IdentityHashMap<>();
    for (int position = 0; position < direction.keys().size(); position++) {
      Expression key = direction.keys().get(position).right();
      for (List<KeyLineage.Origin> together : new KeyLineage(direction.inner(), key).origins()) {
        KeyLineage.Origin origin = together.get(0);
        if (together.size() == 1
            && origin.function() == null
            && !origin.column().isDerived()
            && RowFilterGate.isRelay(direction.outer(), origin.scan())
            && !isShared(direction, together)) {
          add(links, direction, position, origin, true, true);
        }
      }
    }
    return links;
  }

  private static void add(
      IdentityHashMap<TurnoutRelation, List<Delimiter.Link>> links,
      Direction direction,
      int position,
      KeyLineage.Origin origin,
      boolean exact,
      boolean skipsNoFiles) {
    JoinKey key = direction.keys().get(position);
    links
        .computeIfAbsent(origin.scan(), unused -> new ArrayList<>())
        .add(
            new Delimiter.Link(
                position,
                nameOf(key.left()),
                nameOf(key.right()),
                origin.column(),
                origin.function(),
                key.isRange(),
                key.nulls(),
                exact,
                skipsNoFiles));
  }

  private boolean isShared(Direction direction, List<KeyLineage.Origin> together) {
    List<LogicalPlan> leaves = Plans.leaves(direction.inner());
    // An optimizer rule may have put one node in two places, of which the key reaches one.
    return together.stream()
        .anyMatch(
            origin ->
                sharedScans.includeLeafOf(origin.scan())
                    || Collections.frequency(leaves, origin.scan()) > 1);
  }

  private Optional<String> objection(
      Direction direction, JoinKey key, List<KeyLineage.Origin> together) {
    List<Optional<String>> objections =
        together.stream()
            .map(origin -> DelimiterGate.objection(direction, origin, key.isRange(), planning))
            .toList();
    return objections.contains(Optional.empty()) ? Optional.empty() : objections.get(0);
  }

  void decline(LogicalPlan side, String why) {
    String tables = Plans.tableNames(side);
    if (!tables.isEmpty()) {
      planning.declined(DelimitJoins.NAME, tables, why);
    }
  }

  private static String nameOf(Expression key) {
    if (key instanceof CreateNamedStruct bounds) {
      return Streams.zip(
              Scalas.list(bounds.names()).stream(),
              Scalas.<Expression>list(bounds.valExprs()).stream(),
              (side, bound) -> side + " " + nameOf(bound))
          .collect(Collectors.joining(" "));
    }
    return key instanceof Attribute column
        ? Scalas.optional(column.qualifier().lastOption()).map(table -> table + ".").orElse("")
            + column.name()
        : key.sql().replace("`", "");
  }
}
