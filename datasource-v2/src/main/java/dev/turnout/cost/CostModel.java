package dev.turnout.cost;

import com.google.common.primitives.Doubles;
import dev.turnout.config.Settings;
import java.util.Arrays;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Every number that decides a plan. A cost is in bytes of a table that one core could scan in the
 * same time.
 *
 * @param gated if false, no table is too small for a rewrite, and no gain too slight
 * @param scale how many times larger than they are tables count, so that a test needs no large one
 * @param cores how many tasks run at once
 * @param taskBytes the most that Spark gives one task of a scan
 * @param driverBytes the most that a scan may read on the driver
 */
public record CostModel(boolean gated, int scale, int cores, long taskBytes, long driverBytes) {
  private static final long MB = 1 << 20;

  /** What a row is taken to weigh in a file whose log has no row count. */
  public static final int ASSUMED_ROW_BYTES = 100;

  public static CostModel of(SparkSession session) {
    SQLConf conf = session.sessionState().conf();
    return new CostModel(
        Settings.COST_GATES.in(conf),
        Settings.COST_SCALE.in(conf),
        session.leafNodeDefaultParallelism(),
        conf.filesMaxPartitionBytes(),
        Settings.DRIVER_MAX_BYTES.in(conf));
  }

  public CostModel withoutGates() {
    return new CostModel(false, scale, cores, taskBytes, driverBytes);
  }

  private long size(long rowsOrBytes) {
    return Math.max(1, rowsOrBytes / scale);
  }

  private boolean isAtMost(double part, double share, double whole) {
    return !gated || part <= share * whole;
  }

  // Reading files.

  /** Opening a file costs about as much as scanning this much of it. */
  public long openBytes() {
    return size(64 << 10);
  }

  /** Starting a job, or a stage of one, costs about this much. */
  public long jobBytes() {
    return size(4 * MB);
  }

  /** Whether reading so little takes no longer than the job that would narrow it. */
  public boolean isSmall(double bytes) {
    return gated && bytes < jobBytes();
  }

  /**
   * Whether Delta's reconstruction of a snapshot's state, which takes a second or more, would add a
   * twentieth to a scan of so many bytes.
   */
  public boolean reconstructionMatters(long bytes) {
    return gated && bytes <= size(2_048 * MB) * cores;
  }

  /** Whether so few rows take less time to shuffle than a rewrite would save. */
  public boolean isFewRows(double rows) {
    return gated && rows < size(200_000);
  }

  /** A key's rows in a sorted file take a page or two, which hold this many rows. */
  public long rowsPerSeek() {
    return size(4_000);
  }

  /**
   * Returns the share of a scan's cost that fetching from so many pages of its rows takes.
   *
   * @param keyShare the share of the columns read that the filter tests
   */
  public double fetchShare(double pages, double rows, double keyShare) {
    // Where every page is fetched, all that is saved is most of the work on the filter's columns.
    return Math.min(Math.max(0.3, 1.05 - keyShare), pages * size(20_000) / Math.max(1, rows));
  }

  /** Returns the share of a scan's work that its keys take, given their width and a row's. */
  public static double keyShare(double keyWidth, int rowWidth) {
    return Doubles.constrainToRange(keyWidth / Math.max(1, rowWidth), 0.1, 1);
  }

  /**
   * Returns the cost of reading so many entries in the place of rows that take {@code rowBytes}.
   */
  public double coveringCost(double entries, double rowBytes) {
    // Each entry is also checked against the snapshot's files, and is more tightly compressed.
    return 2 * entries * rowBytes;
  }

  /** Whether a filter reads so few of a row's bytes that the rest are worth decoding late. */
  public boolean decodesLate(long testedWidth, long rowWidth) {
    return testedWidth > 0 && 3 * testedWidth <= rowWidth;
  }

  /**
   * Whether a filter leaves so few of a table's files that the rows are probably in its order too.
   */
  public boolean followsLayout(int filesLeft, long files) {
    return 4L * filesLeft <= files;
  }

  /** Whether a cost is so close to the least that the two count as equal. */
  public boolean isNearTie(long cost, long least) {
    return cost <= least * 1.05;
  }

  // The driver, and single tasks.

  /** The most rows to leave to a single thread, since the operators above a scan may be slow. */
  public long rowsForOneTask() {
    return size(500_000);
  }

  /** Whether one task should do a read, to spare a join its stages. */
  public boolean fitsOneTask(long cost, double rows) {
    return cost <= size(2 * taskBytes) && rows <= rowsForOneTask();
  }

  /** The most bytes that the outer side of a one-task join may read. */
  public long outerBytesForOneTask() {
    return 4 * MB;
  }

  /** Whether the worst case is so near the likely one that a plan may commit to a single task. */
  public boolean isReliable(double likelyRows, double mostRows) {
    return mostRows <= 4 * likelyRows + 16;
  }

  /** A join with at most so many outer rows may run in one task. */
  public int keysForOneTask() {
    return 16;
  }

  /** Whether a key lies in a file or two, given the number of files that a typical one overlaps. */
  public boolean separatesKeys(double neighbours) {
    return neighbours <= 4;
  }

  /**
   * Whether the driver should do a read.
   *
   * @param columnShare the share of a row's width that is read
   */
  public boolean fitsDriver(long cost, long files, double rows, double columnShare) {
    long opening = Math.min(cost, openBytes() * files);
    // One column may hold far more of a file than its type suggests.
    return opening + (cost - opening) * Math.max(columnShare, 0.25) < (double) driverBytes / scale
        && rows <= rowsForOneTask();
  }

  /** The decoded bytes that a read which fits the driver may take. */
  public long driverDecodedBytes() {
    return 8 * driverBytes;
  }

  /** Whether a lookup has so few files and tasks that the driver should ask the page indexes. */
  public boolean triesDriver(long files, int tasks) {
    return driverBytes > 0 && files <= 2 && tasks <= 8;
  }

  /** Whether the driver can hold so many rows even if each has a long value. */
  public static boolean holdsDocuments(double rows) {
    return rows * (16 << 10) <= 16 * MB;
  }

  // Small writes.

  /** The most rows of a MERGE's source that the driver holds. */
  public static int maxHeldSourceRows() {
    return 50_000;
  }

  /**
   * Whether the driver can write a deletion vector for each file that a scan is likely to open. The
   * positions of so many rows take {@link #maxHeldBytes} at most.
   */
  public boolean isSmallWrite(long files, double rows) {
    return files <= size(4_096) && rows <= size(4 * maxHeldBytes());
  }

  // Indexes.

  /** The entries in a page of an index. */
  public long entriesPerPage() {
    return size(1_000);
  }

  /** Returns the cost of searching so many entries, where a row's keys take {@code keyBytes}. */
  public double searchCost(
      double entries, double partsOpened, double filtersRead, double keyBytes) {
    // An entry is decompressed and decoded twice, along with its file and position.
    return 4 * entries * keyBytes + openBytes() * (partsOpened + filtersRead / 8);
  }

  /**
   * Returns the most keys that an index of so many rows finds without reading most of its pages.
   */
  public long maxSoughtKeys(long rows) {
    return Math.max(2 * (rows / entriesPerPage()), 1_000);
  }

  /** Returns how many of {@code rows} are worth fetching by position. More would skip few pages. */
  public double maxFetchedRows(double rows) {
    return gated ? rows / 20 + 1 : Double.POSITIVE_INFINITY;
  }

  /** A search gives up on a run of so many rows at this many hits, where its estimate was low. */
  public long maxHitsInRun(double rows) {
    return (long) Math.max(fewHits(), 2 * maxFetchedRows(rows));
  }

  /** Once a search finds at most this many rows, a second index costs more than it saves. */
  public int fewHits() {
    return 256;
  }

  /**
   * The most arms of an OR that are searched one by one. A longer OR is searched by the ranges that
   * all its arms together put on each key.
   */
  public int maxSearchedArms() {
    return 256;
  }

  /** The most positions that a search brings to the driver. Tasks find more for themselves. */
  public long maxCollectedHits() {
    return size(Math.min(2_000_000, Runtime.getRuntime().maxMemory() / 2_048));
  }

  /**
   * Whether a search reads the parts' Bloom filters first. They do not pay for a single run, which
   * usually has the key, nor for a few parts in an object store, which are read in parallel as fast
   * as their filters.
   */
  public boolean readsFilters(int runs, int keys, boolean isRemote) {
    return runs > 1 && (!isRemote || (long) runs * keys > 8);
  }

  /** Whether the driver ends a search sooner than a job would. */
  public boolean searchesOnDriver(double cost) {
    return cost <= 2 * jobBytes() + cost / Math.max(1, cores);
  }

  /** Whether each task can afford to open a part of each of so many runs. */
  public boolean slicesRuns(int runs) {
    return 8 * openBytes() * runs <= Math.max(taskBytes, 128 * MB);
  }

  // Indexes that do not exist yet.

  /** Whether a scan reads so much of its table that {@code advise} should hear of it. */
  public boolean readsMuch(long cost, long tableBytes) {
    return 4 * cost >= tableBytes;
  }

  /** Whether an index would make a scan cheaper by more than a sample's error, and than a job. */
  public boolean indexHelps(double with, double without) {
    return with < without && isAtMost(with, 0.75, without) && !isSmall(without - with);
  }

  /** Whether an index saves a workload more than writing so many bytes costs. */
  public boolean indexPays(long saved, long indexBytes) {
    return saved > 0 && isAtMost((double) indexBytes, 1, (double) saved);
  }

  /**
   * Returns what reading all of a sorted copy saves a scan of so many bytes that is then shuffled.
   * Shuffling and sorting every row costs at least the scan again.
   */
  public double savedBySortedCopy(double scanBytes, double tableBytes) {
    return indexHelps(tableBytes, 2 * scanBytes) ? 2 * scanBytes - tableBytes : 0;
  }

  /** Returns the rows that are taken to pass a filter of which nothing is known. */
  public double rowsPassing(double rows) {
    return rows / 3;
  }

  // The first rows in an order, and answers from statistics.

  /** The longest LIMIT for which an index is sought, or a task counts its best rows. */
  public static int maxFirstRows() {
    return 20_000;
  }

  /** The most values of an index's earlier keys whose entries are merged for one order. */
  public static int maxMergedPrefixes() {
    return 64;
  }

  /** A guess at the entries that are read for each row, under a filter on other columns. */
  public int entriesPerPassingRow() {
    return 4;
  }

  /** Whether a read in order beats another, though the driver searches for it on one thread. */
  public boolean orderPays(long cost, double searchCost, long otherCost) {
    return cost + (searchesOnDriver(searchCost) ? 0 : searchCost * (cores - 1))
        <= (double) otherCost;
  }

  /** What a search in order may cost before it gives way to a read that costs {@code otherCost}. */
  public double orderedAllowance(long otherCost) {
    return gated ? Math.max(2.0 * jobBytes(), otherCost / 2.0) : Double.POSITIVE_INFINITY;
  }

  /** Returns the cost of reading {@code rowBytes} at some positions of a data file or a part. */
  public double testCost(long[] positions, boolean isPart, double rowBytes) {
    long pageRows = isPart ? entriesPerPage() : size(20_000);
    long pages = Arrays.stream(positions).map(row -> row / pageRows).distinct().count();
    return openBytes() + pages * pageRows * rowBytes;
  }

  /**
   * Returns the share of a covering scan's cost that is left if it passes on a row of each group.
   */
  public double groupEndsShare(double groups, double entries) {
    return 0.1 + 2 * groups / Math.max(1, entries);
  }

  /** The number of tasks that may stop early, where Spark would plan {@code tasks}. */
  public int rankedTasks(int tasks) {
    return Math.max(Math.min(tasks, cores), tasks / 8);
  }

  /** Whether an index's hits, of which some may be false, seem to give each task its first rows. */
  public boolean fillsFirstRows(long hits, int count) {
    return hits >= 4L * cores * Math.max(1, count);
  }

  /** Whether files that overlap this much on a key are in its order, more or less. */
  public boolean isOrdered(double overlap) {
    return overlap <= 0.5;
  }

  /** A union slows the rows that are read, so statistics must settle most files of a GROUP BY. */
  public boolean settlesEnough(int filesOpened, int filesMatching) {
    return isAtMost(filesOpened, 0.5, filesMatching);
  }

  // Summaries.

  /**
   * Whether a summary of a large table has so many entries for its rows that no query would gain.
   */
  public boolean isTooFine(long entries, long rows, long tableRows) {
    return gated
        && tableRows >= size(1_000_000)
        && coveringCost((double) entries, 1) > (double) rows;
  }

  /** Returns the cost of merging so many stored bytes of sketches, which are well compressed. */
  public double sketchCost(double bytes) {
    return 3 * bytes;
  }

  /** Whether a file's deleted rows are so few that subtracting them beats reading the others. */
  public boolean subtracts(long deleted, long live) {
    return isAtMost((double) deleted, 0.1, (double) live);
  }

  /** The most deleted rows that one scan subtracts, since its tasks hold their totals. */
  public long maxSubtractedRows() {
    return 200_000;
  }

  /** Whether one task merges so little sooner than several would, with a shuffle after them. */
  public boolean mergesInOneTask(double cost, double rows) {
    return cost <= 8 * jobBytes() && rows <= rowsForOneTask();
  }

  /** Whether reading a summary, and the files that it lacks, clearly beats the table's scan. */
  public boolean summaryPays(double with, double without) {
    return isAtMost(with, 0.8, without);
  }

  // The arms of an OR.

  public int maxDisjuncts() {
    return 64;
  }

  public int maxArms() {
    return 8;
  }

  /** Each arm costs tasks of its own, so together they must read clearly less. */
  public boolean armsPay(long armsCost, long wholeCost) {
    return armsCost < (gated ? 0.75 : 1) * wholeCost;
  }

  // Run-time keys that skip files.

  /** Whether the outer side is cheap enough. A scan that earlier keys prune has less to gain. */
  public boolean outerPays(double outerCost, double innerCost, boolean isFirst) {
    return isAtMost(outerCost, isFirst ? 0.2 : 0.05, innerCost);
  }

  /** Whether collecting so many keys, at about 2 microseconds each, is cheap beside a scan. */
  public boolean keysPay(double keys, long scanBytes) {
    return outerPays(400 * keys, (double) scanBytes, true);
  }

  /** Whether run-time keys can skip any files, given how much the files overlap on the key. */
  public boolean prunes(double overlap) {
    return overlap <= 0.9;
  }

  /** The most run-time keys worth pruning by. More would drop too few of the inner rows. */
  public long maxPruningKeys(long innerRows) {
    return gated ? Math.max(innerRows / 20, 1_000) : Long.MAX_VALUE;
  }

  /** The most keys that leave so few of {@code rows} that their shuffle is tiny. */
  public long fewKeys(long rows) {
    return rows / 20;
  }

  /** Clustered files overlap their neighbours, so a key is in about this many. */
  public int filesPerKey() {
    return 2;
  }

  /**
   * The most nodes in an outer plan that is copied to find keys. A copy includes earlier copies, so
   * without a limit a plan could double at each join.
   */
  public static int maxOuterNodes() {
    return 150;
  }

  /**
   * Whether an estimate is Spark's stand-in for an unknown size, which is the greatest long. A
   * projection scales that down, but to no real size.
   */
  public static boolean isUnknownSize(double bytes) {
    return bytes > (1L << 50);
  }

  /** The most bytes of an outer side that the driver holds: what Spark broadcasts by default. */
  public static long maxHeldBytes() {
    return 10 * MB;
  }

  /** What each of some tasks may send of {@link #maxHeldBytes}: four times its even share. */
  public static long heldBytesOfTask(int tasks) {
    return 4 * maxHeldBytes() / Math.max(4, tasks);
  }

  /** An outer side of unknown size with more tasks is too likely large to be worth storing. */
  public int maxSpooledTasks() {
    return 16 * cores;
  }

  // Run-time keys that only spare a shuffle its rows.

  /** Whether the outer side reads few enough rows. Its copy may have to repeat a shuffle. */
  public boolean rowFilterPays(double outerRows, double innerRows, boolean outerShuffles) {
    return isAtMost(outerRows, outerShuffles ? 0.2 : 0.6, innerRows);
  }

  public long maxRowFilterKeys(double innerRows) {
    return (long) Math.max(innerRows / 10, 1_000);
  }

  /** A table with fewer rows is a dimension, which may pass keys on to a larger one. */
  public long maxRelayRows() {
    return size(200_000);
  }

  // Slices.

  /** The least factor by which a shuffle multiplies the time of its scan. */
  public double shuffleFactor(boolean isTiny) {
    return isTiny ? 1.05 : 1.4;
  }

  /** The most groups for which partial aggregation leaves next to nothing to shuffle. */
  public int maxTinyGroups() {
    return 10_000;
  }

  /** The discount for slicing sorted files, which are not read twice and may save a sort. */
  public double sortedFactor() {
    return 0.7;
  }

  /** Whether slices read so much more than stock's scan that their shuffle would be cheaper. */
  public boolean readsTooMuch(long sliced, long stock) {
    return !isAtMost((double) sliced, 1.35, (double) stock);
  }

  /** Whether the largest slice is skewed, compared with a stock task and the largest file. */
  public boolean isSkewed(long slice, long largestFile) {
    return !isAtMost((double) slice, 3, (double) Math.max(taskBytes, largestFile));
  }

  /** The most files that a task merges at once, since it holds a row group of each in memory. */
  public static int maxMergedFiles() {
    return 16;
  }

  /** The longest limit of a window for which rows are dropped before the sort. */
  public static int maxPrefilteredRank() {
    return 32;
  }

  /** Whether enough files have keys that differ in their first bytes for a sort by those to pay. */
  public boolean sortsByPrefix(long variedFiles, int files) {
    return !gated || 2 * variedFiles > files;
  }
}
