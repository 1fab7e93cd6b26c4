package dev.turnout.scan;

import java.util.List;

/** How the files of a {@link Selection} are read: costed while planning, and opened to run. */
public interface Access {
  /** Estimates the read from what the driver holds, with no I/O. */
  Estimate estimate(Selection selection, ScanRequest request);

  /** Estimates the worst case of reading only {@code keys} keys, which are known at run time. */
  default Estimate estimateKeys(Selection selection, ScanRequest request, long keys) {
    return estimate(selection, request);
  }

  /**
   * Finds out what to read, which may search an index or start a job.
   *
   * @param isSliced whether operators rely on the order and bounds of these very files
   */
  List<OpenFiles> open(Selection selection, ScanRequest request, boolean isSliced);

  /** True if opening reads only the selected files, so that their bounds may remove a filter. */
  default boolean keepsFiles() {
    return true;
  }

  /** False if a file is found to be lost. It may ask storage, which pays before a long scan. */
  default boolean isIntact(Selection selection) {
    return true;
  }
}
