package dev.turnout.proxy.table;

import com.google.common.collect.Lists;
import dev.turnout.catalyst.Exprs;
import dev.turnout.catalyst.Extensions;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.errors.UserError;
import dev.turnout.memory.Caches;
import dev.turnout.proxy.sync.Lag;
import dev.turnout.proxy.sync.Owned;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.LayoutSet;
import dev.turnout.scan.Target;
import dev.turnout.scan.TargetAndTail;
import dev.turnout.scan.exec.DamagedFollowers;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Folder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.Table;

/** Opens a proxy's targets, and checks that they can stand in for one another. */
public final class Targets {
  private static final Duration RECALL = Duration.ofMinutes(1);

  /** The version of each target that a session last opened. */
  private static final Caches.Region<List<Object>, DeltaSnapshot> RECENT =
      new Caches.Region<>(table -> 4 << 20);

  private final TableName proxy;
  private final ProxyDefinition definition;

  public Targets(TableName proxy, ProxyDefinition definition) {
    this.proxy = proxy;
    this.definition = definition;
  }

  public ProxyDefinition definition() {
    return definition;
  }

  /** The targets that a query may read, each at its latest version. */
  public LayoutSet open() {
    return definition.isManaged() ? usable(states()) : openExternal();
  }

  /**
   * The layouts of one version of a managed proxy's primary.
   *
   * @param recall whether a follower that was current a moment ago may go unopened. Its proof still
   *     holds, but its files may be gone, so ask {@link #isLatest} before reading it.
   */
  public LayoutSet around(Target primary, boolean recall) {
    List<TargetState> states = new ArrayList<>();
    for (String name : followerNames()) {
      states.add(
          RECENT
              .find(List.of(primary.table().session(), proxy.sibling(name)))
              .filter(follower -> recall && follower.isYoungerThan(RECALL))
              .map(follower -> compare(new Target(name, follower, null), primary))
              .filter(
                  state ->
                      state.problem() == null && state.path() != null && state.path().isOneTable())
              .orElseGet(() -> compare(stateOf(name), primary)));
    }
    states.add(defaultPosition(), new TargetState(primary.name(), primary, 0L, null));
    return usable(states);
  }

  public boolean isLatest(Target follower) {
    Target latest = stateOf(follower.name()).target();
    return latest != null && latest.table().equals(follower.table());
  }

  private LayoutSet openExternal() {
    List<Target> targets = definition.targets().stream().map(this::open).toList();
    Target byDefault = targets.get(defaultPosition());
    checkDistinct(targets);
    for (Target target : targets) {
      difference(byDefault, target)
          .ifPresent(
              difference -> {
                throw UserError.TARGETS_DIFFER.of(
                    "The targets of proxy %s must have one schema, but %s. Make the same change to each, or take that target out.",
                    proxy.name(), difference);
              });
    }
    // Nothing proves that the other targets hold the default's rows, so each needs its own grants.
    return usable(
        targets.stream()
            .map(
                target ->
                    new TargetState(
                        target.name(),
                        target,
                        null,
                        target.equals(byDefault)
                                || Authorization.passes(
                                    () -> Authorization.checkSeesEverything(target.table()))
                            ? null
                            : "you may not read all of it"))
            .toList());
  }

  private LayoutSet usable(List<TargetState> states) {
    List<AccessPath> usable = new ArrayList<>();
    Map<String, String> passedOver = new LinkedHashMap<>();
    TargetState primary = states.get(defaultPosition());
    if (primary.target() == null) {
      throw UserError.UNUSABLE_TARGET.of("%s", primary.problem());
    }
    for (TargetState state : states) {
      if (state.problem() == null) {
        usable.add(state.path());
      } else {
        passedOver.put(state.name(), state.problem());
      }
    }
    checkDistinct(Lists.transform(usable, AccessPath::target));
    return new LayoutSet(
        proxy.name(), usable, primary.target(), definition.sync(), false, passedOver, null);
  }

  private void checkDistinct(List<Target> targets) {
    Map<DeltaSnapshot.TableId, Target> seen = new HashMap<>();
    for (Target target : targets) {
      Target twin = seen.put(target.table().tableId(), target);
      if (twin != null) {
        throw UserError.INVALID_OPTION.of(
            "Proxy %s lists one table twice, as %s and as %s. List it once.",
            proxy.name(), twin.name(), target.name());
      }
    }
  }

  /** Returns the state of each target, even if some cannot be read. */
  public List<TargetState> states() {
    // A primary is opened last, so that no follower is ahead of it.
    List<TargetState> states =
        followerNames().stream()
            .map(this::stateOf)
            .collect(Collectors.toCollection(ArrayList::new));
    TargetState first = stateOf(defaultName());
    Target byDefault = first.target();
    if (byDefault != null) {
      states.replaceAll(state -> compare(state, byDefault));
    } else if (definition.isManaged()) {
      states.replaceAll(
          state ->
              new TargetState(state.name(), state.target(), null, "the primary cannot be opened"));
    }
    states.add(
        defaultPosition(),
        byDefault != null && definition.isManaged()
            ? new TargetState(first.name(), byDefault, 0L, null)
            : first);
    return states;
  }

  /** Returns the {@link #states} after also checking storage, which no query can afford. */
  public List<TargetState> inspect() {
    return states().stream().map(this::inspect).toList();
  }

  private TargetState inspect(TargetState state) {
    if (state.target() == null || state.problem() != null) {
      return state;
    }
    TableStorage storage = new TableStorage(state.target().table());
    boolean follows = definition.isManaged() && !state.name().equals(defaultName());
    return storage
        .damage()
        .map(damage -> follows ? damage + ", which needs " + rebuildCall() : damage)
        .or(
            () ->
                Optional.of(storage.folder())
                    .filter(folder -> follows)
                    .flatMap(Folder::enclosingTable)
                    .map(
                        table ->
                            "it lies in the table at %s, whose VACUUM would delete it"
                                .formatted(table)))
        .map(
            problem ->
                new TargetState(state.name(), state.target(), state.versionsBehind(), problem))
        .orElse(state);
  }

  private TargetState compare(TargetState state, Target byDefault) {
    return state.target() == null ? state : compare(state.target(), byDefault);
  }

  private TargetState compare(Target other, Target byDefault) {
    if (!definition.isManaged()) {
      return new TargetState(other.name(), other, null, difference(byDefault, other).orElse(null));
    }
    try {
      Lag lag = Lag.of(byDefault.table(), other.table());
      Target follower =
          new Target(
              other.name(),
              other.table(),
              "The primary has every row. To repair layout %s: %s"
                  .formatted(other.name(), rebuildCall()));
      return new TargetState(
          other.name(),
          lag.tail().isEmpty()
              ? follower
              : new TargetAndTail(follower, byDefault.table(), lag.tail()),
          lag.versionsBehind(),
          lag.problem() != null
              ? lag.problem()
              : DamagedFollowers.problem(other.table())
                  .map(damage -> damage + ", so queries go round it until " + rebuildCall())
                  .orElse(null));
    } catch (Exception unreadable) {
      Cancellation.passOn(unreadable);
      return new TargetState(other.name(), other, null, unreadable.toString());
    }
  }

  public TargetState stateOf(String name) {
    try {
      return new TargetState(name, open(name), null, null);
    } catch (Exception broken) {
      Cancellation.passOn(broken);
      return new TargetState(name, null, null, UserError.textOf(broken));
    }
  }

  public static Optional<String> difference(Target expected, Target actual) {
    return SchemaDifference.between(
        expected.name(), expected.table().schema(), actual.name(), actual.table().schema());
  }

  /** The default target, which is a managed proxy's primary, as it is listed. */
  public String defaultName() {
    return definition.targets().get(defaultPosition());
  }

  public TableName primaryName() {
    return proxy.sibling(defaultName());
  }

  /** Every target but the default, as listed. */
  public List<String> followerNames() {
    List<String> names = new ArrayList<>(definition.targets());
    names.remove(defaultPosition());
    return names;
  }

  public Target openDefault() {
    return open(defaultName());
  }

  /** Returns a target's name as it is listed, given any spelling, or empty if it is not listed. */
  public Optional<String> find(String name) {
    if (definition.targets().contains(name)) {
      return Optional.of(name);
    }
    TableName wanted = proxy.sibling(name);
    return definition.targets().stream()
        .filter(listed -> proxy.sibling(listed).sameAs(wanted))
        .findFirst();
  }

  /** Returns a target's listed name, or throws an error that names {@code option}. */
  public String named(String name, String option) {
    return find(name)
        .orElseThrow(
            () ->
                UserError.INVALID_OPTION.of(
                    "The option %s = '%s' names none of the targets of proxy %s, which are %s.",
                    option, name, proxy.name(), String.join(", ", definition.targets())));
  }

  private int defaultPosition() {
    String name = definition.defaultTarget();
    return name == null ? 0 : definition.targets().indexOf(named(name, ProxyDefinition.DEFAULT));
  }

  /** One table that is or could be a target, at its latest version. */
  public Target open(String text) {
    TableName name = proxy.sibling(text);
    if (name.sameAs(proxy)) {
      throw unusable(text, "is the proxy itself");
    }
    Table table = name.load().orElseThrow(() -> unusable(text, "does not exist"));
    if (table instanceof ProxyTable) {
      throw unusable(text, "is another proxy; list that proxy's targets instead");
    }
    DeltaSnapshot snapshot =
        DeltaSnapshot.latestOf(table)
            .orElseThrow(
                () ->
                    unusable(
                        text,
                        name.isPath()
                            ? "does not exist or is not a Delta table"
                            : "is not a Delta table"));
    snapshot
        .unknownFeature()
        .ifPresent(
            feature -> {
              throw unusable(
                  text, "uses the table feature " + feature + ", which Turnout cannot read");
            });
    return new Target(text, RECENT.put(List.of(snapshot.session(), name), snapshot), null);
  }

  private RuntimeException unusable(String target, String why) {
    return UserError.UNUSABLE_TARGET.of(
        "Target %s of proxy %s %s. List Delta tables in the option 'targets'.",
        target, proxy.name(), why);
  }

  /** The statement that recopies any follower that needs it. */
  public String rebuildCall() {
    return "CALL turnout.sync(table => %s, rebuild => true)".formatted(Exprs.quoted(proxy.sql()));
  }

  /**
   * Runs an {@link Authorization} check on the default target, and on each other target that is not
   * proved to be its follower. A target that cannot be opened shows nothing, and is left out.
   */
  public void authorize(Consumer<DeltaSnapshot> check) {
    if (!Extensions.hasOthers(SparkSession.active())) {
      return;
    }
    Optional<DeltaSnapshot> byDefault =
        Optional.ofNullable(stateOf(defaultName()).target()).map(Target::table);
    byDefault.ifPresent(check);
    for (Target other : openOthers(defaultName())) {
      if (byDefault
          .filter(
              primary -> definition.isManaged() && Owned.doubt(other.table(), primary).isEmpty())
          .isEmpty()) {
        check.accept(other.table());
      }
    }
  }

  /** Opens each target that can be opened, except the one listed as {@code name}. */
  public List<Target> openOthers(String name) {
    return definition.targets().stream()
        .filter(listed -> !listed.equals(name))
        .flatMap(listed -> Stream.ofNullable(stateOf(listed).target()))
        .toList();
  }
}
