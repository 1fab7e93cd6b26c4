package dev.turnout.proxy.table;

import dev.turnout.scan.AccessPath;
import dev.turnout.scan.Target;
import org.jspecify.annotations.Nullable;

/**
 * The state of one of a proxy's targets.
 *
 * @param path null if the target cannot be opened
 * @param versionsBehind null if Turnout does not keep it in step, or cannot tell
 * @param problem why it cannot serve reads, if it cannot
 */
public record TargetState(
    String name,
    @Nullable AccessPath path,
    @Nullable Long versionsBehind,
    @Nullable String problem) {
  public @Nullable Target target() {
    return path == null ? null : path.target();
  }
}
