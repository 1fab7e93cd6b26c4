package dev.turnout.scan.index;

import dev.turnout.config.Settings;
import dev.turnout.index.search.IndexView;
import dev.turnout.scan.AccessPath;
import dev.turnout.scan.LayoutSet;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the access paths that a table's indexes offer. */
public final class IndexPaths {
  private IndexPaths() {}

  /**
   * Returns the layouts with the paths through their indexes added.
   *
   * @param only if set, the one index to use, whatever it costs
   * @param covering false if rows must come from the table's own files
   */
  public static LayoutSet addTo(LayoutSet layouts, @Nullable String only, boolean covering) {
    if (layouts.forced() || !Settings.INDEXES.in(layouts.table().conf())) {
      return layouts;
    }
    List<AccessPath> more = new ArrayList<>();
    for (AccessPath path : layouts.paths()) {
      if (path.isOneTable()) {
        List<IndexView> indexes =
            IndexView.all(path.target().table()).stream()
                .filter(view -> only == null || view.index().name().equalsIgnoreCase(only.strip()))
                .toList();
        indexes.stream()
            .filter(view -> covering && view.index().kind().mirrorsRows())
            .forEach(view -> more.add(new IndexCovering(path.target(), view)));
        if (!indexes.isEmpty()) {
          more.add(new IndexFetch(path.target(), indexes));
        }
      }
    }
    return layouts.plus(more, only);
  }
}
