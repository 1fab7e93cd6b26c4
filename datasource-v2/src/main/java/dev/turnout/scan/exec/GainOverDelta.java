package dev.turnout.scan.exec;

import dev.turnout.config.Settings;
import dev.turnout.read.plan.RowTest;
import dev.turnout.scan.Candidate;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanRequest;
import java.util.List;
import java.util.function.Supplier;

/** Whether a request is a reason to keep Turnout's scan. */
record GainOverDelta(ScanRequest request, Supplier<Route> route) {

  /** True if Turnout's scan can use something in the request that Delta's own scan would not. */
  boolean exists() {
    return request.layouts().isProxy()
        || request.layouts().index() != null
        || gainsByFilter()
        || !request.goal().columns().isEmpty()
        || !request.runtimeFilters().isEmpty();
  }

  /**
   * Whether the filter is a reason to keep the scan. With Comet it must skip files or use an index:
   * Comet runs natively only above Spark's own scan, which is worth more than quicker decoding.
   */
  private boolean gainsByFilter() {
    boolean seeks = Settings.RANGES.in(request.conf()) && request.filter().may().isSelective();
    if (!isBesideComet()) {
      return seeks || decodesLate();
    }
    if (!seeks) {
      return false;
    }
    Candidate chosen = route.get().candidate();
    return chosen.usesIndex() || chosen.bytes() < request.layouts().table().bytes();
  }

  /** Whether the filter reads so few of the columns that late materialization may pay. */
  private boolean decodesLate() {
    List<String> tested =
        RowTest.of(request.tested(request.filter(), request.layouts().table())).columns();
    long width =
        tested.stream()
            .mapToLong(name -> request.output().apply(name).dataType().defaultSize())
            .sum();
    return request.costs().decodesLate(width, request.output().defaultSize());
  }

  private boolean isBesideComet() {
    return request
            .conf()
            .getConfString("spark.sql.extensions", "")
            .contains("CometSparkSessionExtensions")
        && Boolean.parseBoolean(
            request.conf().getConfString("spark.comet.enabled", "true").strip());
  }
}
