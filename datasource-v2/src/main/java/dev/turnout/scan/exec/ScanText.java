package dev.turnout.scan.exec;

import com.google.common.collect.Maps;
import dev.turnout.domain.Column;
import dev.turnout.domain.RangeText;
import dev.turnout.files.TableFiles;
import dev.turnout.read.plan.RowFilter;
import dev.turnout.routing.KeyScore;
import dev.turnout.scan.Estimate;
import dev.turnout.scan.Goal;
import dev.turnout.scan.Route;
import dev.turnout.scan.ScanPlan;
import dev.turnout.scan.Selection;
import dev.turnout.scan.Slicing;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** The lines that EXPLAIN shows for a scan. */
final class ScanText {
  private ScanText() {}

  static List<String> lines(
      ScanPlan plan,
      Route route,
      List<Selection> selections,
      Estimate estimate,
      boolean showRanges) {
    List<String> lines = new ArrayList<>();
    Selection selection = selections.get(0);
    String files =
        estimate.likely().files() + "/" + Selection.total(selections, TableFiles::tableFiles);
    if (plan.request().layouts().isProxy()) {
      KeyScore score = route.candidate().score();
      lines.add(
          "ProxyRoute: table=%s, target=%s, reason=%s, matched_columns=%s, score=%s, files=%s, sync=%s"
              .formatted(
                  plan.request().layouts().name(),
                  route.target().name(),
                  route.reason(),
                  score.matched(),
                  score.points(),
                  files,
                  plan.request().layouts().sync()));
    } else {
      lines.add(
          "DeltaScan: version=%s, files=%s".formatted(route.target().table().version(), files));
    }
    estimate.indexes().forEach(index -> lines.add(line(index)));
    if (route.path().tailOf().isPresent()) {
      lines.add("Tail: newer files of the primary, files=" + selections.get(1).fileCount());
    }
    if (showRanges && selection.rows().isSelective()) {
      lines.add("Ranges: " + RangeText.of(selection.rows()));
    }
    if (!plan.request().goal().equals(Goal.ALL_ROWS)) {
      lines.add("Reads: " + plan.request().goal());
    }
    plan.request()
        .runtimeFilters()
        .forEach(runtime -> lines.add("Delimiter: " + runtime.describe()));
    Slicing slicing = plan.slicing();
    if (slicing != null) {
      Collection<Column> keys =
          slicing.key() == null ? soughtColumns(plan) : List.of(slicing.key());
      lines.add(
          "Aligned: keys=%s, slices=%s".formatted(keys, slicing.count())
              + (slicing.order().isEmpty() ? "" : ", sorted_by=" + slicing.order()));
    }
    return lines;
  }

  static String line(Estimate.IndexUse index) {
    return "Index: name=%s, access=%s, covered=%s/%s"
        .formatted(index.name(), index.access(), index.covered(), index.files());
  }

  private static Collection<Column> soughtColumns(ScanPlan plan) {
    if (!plan.request().runtimeFilters().isEmpty()) {
      return plan.request().runtimeFilters().get(0).columns();
    }
    return Maps.filterValues(
            plan.request().filter().may().domains(), d -> d != null && RowFilter.namesKeys(d))
        .keySet();
  }
}
