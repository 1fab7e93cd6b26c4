package dev.turnout.scan;

import java.util.List;

/** How the files of a {@link Selection} are read: costed while planning, and opened to run. */
public interface Access {
  /** From what the driver holds, with no I/O. */
  Estimate estimate(Selection selection, ScanRequest request);

  /** The worst case of reading only so many keys, which will be known at run time. */
  default Estimate estimateKeys(Selection selection, ScanRequest request, long keys) {
    return estimate(selection, request);
  }

  /**
   * Finds out what to read, which may search an index or start a job.
   *
   * @param isSliced whether operators rely on the order and bounds of these very files
   */
  List<OpenFiles> open(Selection selection, ScanRequest request, boolean isSliced);

  /** False if a file may be swapped for others when it is opened, so that its bounds drop no filter. */
  default boolean keepsFiles() {
    return true;
  }

  /** Whether the files are known to be there. It may ask storage, as is worth it before a long scan. */
  default boolean isIntact(Selection selection) {
    return true;
  }
}
