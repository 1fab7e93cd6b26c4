package dev.turnout.scan.exec;

import com.google.common.base.Suppliers;
import dev.turnout.config.Settings;
import dev.turnout.cost.CostModel;
import dev.turnout.delta.dml.WriteScan;
import dev.turnout.domain.Column;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.Route;
import dev.turnout.scan.RuntimeFilter;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.ScanRequest;
import dev.turnout.scan.Target;
import dev.turnout.scan.goals.WrittenRows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one scan, over a proxy or a plain Delta table. What it reads is decided by its plan. */
public final class TurnoutScan implements OwnScan, SupportsRuntimeV2Filtering {
  private static final Logger LOG = LoggerFactory.getLogger(TurnoutScan.class);

  private final ScanPlan plan;

  /** Spark may describe or run a scan on a thread where another session is active. */
  private final SparkSession session;

  private final boolean showRanges;
  private final Supplier<Route> route = Suppliers.memoize(this::chooseRoute);
  private final AtomicBoolean isCredited = new AtomicBoolean();
  private List<RuntimeFilter.Found> prunedPartitions = List.of();
  private volatile @Nullable Execution execution;

  public TurnoutScan(ScanPlan plan) {
    this.plan = plan;
    this.session = plan.request().layouts().table().session();
    this.showRanges =
        Settings.ENABLED.in(plan.request().conf())
            && Settings.RANGES.in(plan.request().conf())
            && !hasKeysOfWrite(plan.request());
  }

  /**
   * Whether the ranges may hold a write's keys. EXPLAIN then hides them, since they may be the very
   * keys that are being erased.
   */
  private static boolean hasKeysOfWrite(ScanRequest request) {
    return request.goal() instanceof WrittenRows
        || (WriteScan.isPossible() && !request.runtimeFilters().isEmpty());
  }

  public ScanPlan plan() {
    return plan;
  }

  /**
   * The route as it stands before the query runs. Run-time keys may change it, unless it is fixed.
   */
  public Route route() {
    return route.get();
  }

  /** Returns the route that the scan took, or {@link #route} if it has not run. */
  public Route finalRoute() {
    Execution ran = execution;
    return ran == null ? route() : ran.route();
  }

  /**
   * True if an operator relies on this scan, or if Delta's scan in its place would lose something.
   */
  public boolean isWorthKeeping() {
    return plan.fixedRoute() != null
        || plan.slicing() != null
        || new GainOverDelta(plan.request(), route).exists();
  }

  private Route chooseRoute() {
    return plan.fixedRoute() != null
        ? plan.fixedRoute()
        : session.withActive(() -> Route.of(plan.request()));
  }

  @Override
  public StructType readSchema() {
    return plan.request().output();
  }

  @Override
  public List<String> explain() {
    Execution ran = execution;
    return session.withActive(
        () ->
            ScanText.lines(
                plan,
                finalRoute(),
                ran == null ? route().candidate().selections() : ran.selections(),
                ran == null ? route().candidate().estimate() : likeExactly(ran),
                showRanges));
  }

  /** Returns the estimate of a scan that has run, in which every opened file counts as read. */
  private static Estimate likeExactly(Execution ran) {
    Estimate opened = ran.estimate();
    return new Estimate(opened.cost(), opened.most(), opened.most(), opened.indexes(), null);
  }

  /**
   * Reports the most bytes that the scan can open, scaled to the columns read. It is the worst case
   * because Spark may decide on a broadcast by it.
   */
  @Override
  public Statistics estimateStatistics() {
    Candidate chosen = route().candidate();
    double bytes =
        session.withActive(chosen::estimate).most().bytes()
            * plan.request().shareOfColumns()
            * session.sessionState().conf().fileCompressionFactor();
    return new Size(OptionalLong.of((long) Math.ceil(bytes)), chosen.rows());
  }

  /** Offers no columns: Spark plans its dynamic pruning before Turnout takes the table over. */
  @Override
  public NamedReference[] filterAttributes() {
    return new NamedReference[0];
  }

  /** Takes the values that Spark's dynamic partition pruning found. */
  @Override
  public synchronized void filter(Predicate[] predicates) {
    List<RuntimeFilter.Found> found = new ArrayList<>();
    for (Predicate in : predicates) {
      if (in.name().equals("IN") && in.children()[0] instanceof NamedReference reference) {
        Column column =
            Column.find(List.of(reference.fieldNames()), plan.request().layouts().schema())
                .orElseThrow();
        if (column.type().isOrdered()) {
          List<Key> keys =
              Arrays.stream(in.children())
                  .skip(1)
                  .<Object>map(
                      value ->
                          ((org.apache.spark.sql.connector.expressions.Literal<?>) value).value())
                  .filter(Objects::nonNull)
                  .map(column.type()::encode)
                  .toList();
          RowFilter filter = RowFilter.of(column, Domain.of(keys), RowFilter.Duty.SKIP_PAGES);
          found.add(RuntimeFilter.Found.ofKeys(List.of(filter), keys.size()));
        }
      }
    }
    prunedPartitions = found;
    execution = null;
  }

  private synchronized Execution execution() {
    Execution known = execution;
    if (known != null) {
      return known;
    }
    List<RuntimeFilter.Found> found = new ArrayList<>(prunedPartitions);
    plan.request().runtimeFilters().forEach(runtime -> found.add(runtime.resolve()));
    Execution planned = session.withActive(() -> Execution.of(plan, route, found));
    execution = planned;
    if (LOG.isInfoEnabled()) {
      LOG.info(
          "Scan of {}: {}; {}",
          plan.request().layouts().name(),
          String.join("; ", explain()),
          ScanMetrics.report(plan.request().layouts(), planned).stream()
              .map(metric -> metric.name() + "=" + metric.value())
              .collect(Collectors.joining(", ")));
    }
    return planned;
  }

  @Override
  public boolean mayFitDriver() {
    return !plan.request().runtimeFilters().isEmpty()
        || session.withActive(
            () ->
                route().candidate().fitsDriver() || isWorthATry(route().candidate().estimate(), 1));
  }

  @Override
  public long driverAllowance() {
    Estimate opened = execution().estimate();
    int tasks = execution().tasks().size();
    CostModel costs = plan.request().costs();
    if (tasks <= 1 && opened.fitsDriver(plan.request())) {
      return costs.driverDecodedBytes();
    }
    return isWorthATry(opened, tasks) ? costs.driverBytes() : 0;
  }

  /**
   * Whether the driver should try a lookup in large files. That is cheap if a file is in the key's
   * order, which only its page index shows. A read that would go over its allowance stops before it
   * decodes a page.
   */
  private boolean isWorthATry(Estimate estimate, int tasks) {
    return plan.request().costs().triesDriver(estimate.likely().files(), tasks)
        && plan.request().filter().may().domains().values().stream().anyMatch(RowFilter::namesKeys);
  }

  @Override
  public InputPartition[] planInputPartitions() {
    return execution().tasks().toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    Execution planned = execution();
    Target target = planned.route().target();
    return target.repair() == null
        ? planned.readers()
        : FollowerReaders.of(planned.readers(), target.table());
  }

  @Override
  public CustomMetric[] supportedCustomMetrics() {
    return ScanMetrics.declare(plan.request().layouts());
  }

  @Override
  public CustomTaskMetric[] reportDriverMetrics() {
    // Spark asks for these only when it runs the scan, but may ask through several copies of a
    // plan.
    if (!isCredited.getAndSet(true)) {
      session.withActive(
          () -> {
            Execution running = execution();
            running.creditIndexes();
            return running;
          });
    }
    return ScanMetrics.report(plan.request().layouts(), execution())
        .toArray(CustomTaskMetric[]::new);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof TurnoutScan scan && plan.equals(scan.plan);
  }

  @Override
  public int hashCode() {
    return Objects.hash(plan.request().layouts(), plan.request().output());
  }
}
