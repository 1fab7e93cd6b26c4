package dev.turnout.files;

import dev.turnout.domain.Domain;
import java.util.BitSet;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One column's {@link Bounds} in every file of a list. */
public final class ColumnStats {
  /** A test of more files than this runs on all cores, and its result is remembered. */
  private static final int MANY_FILES = 50_000;

  /** The bounds: a block for each chunk of the list, or one block whose entries files share. */
  private final PackedBounds[] blocks;

  /** Maps a file to its entry where files share entries, as those of one partition do. */
  private final @Nullable IntUnaryOperator entryOfFile;

  private record Match(Domain domain, BitSet among, BitSet found) {}

  /** Caches the last result, since planning repeats a test for each access path and rule. */
  private volatile @Nullable Match lastMay;

  private volatile @Nullable Match lastMust;

  private ColumnStats(PackedBounds[] blocks, @Nullable IntUnaryOperator entryOfFile) {
    this.blocks = blocks;
    this.entryOfFile = entryOfFile;
  }

  static ColumnStats ofChunks(Stream<PackedBounds> chunks) {
    return new ColumnStats(chunks.toArray(PackedBounds[]::new), null);
  }

  static ColumnStats shared(PackedBounds entries, IntUnaryOperator entryOfFile) {
    return new ColumnStats(new PackedBounds[] {entries}, entryOfFile);
  }

  public Bounds bounds(int file) {
    return block(file).get(entry(file));
  }

  /** False proves that no row of the file is in the domain. */
  public boolean mayMatch(int file, Domain domain) {
    return block(file).mayMatch(entry(file), domain);
  }

  /** True proves that every row of the file is in the domain. */
  public boolean mustMatch(int file, Domain domain) {
    return block(file).mustMatch(entry(file), domain);
  }

  /** The files of {@code among} in which some row may be in the domain, or every row must. */
  BitSet matching(Domain domain, BitSet among, boolean everyRow) {
    IntPredicate test = everyRow ? file -> mustMatch(file, domain) : file -> mayMatch(file, domain);
    if (among.cardinality() <= MANY_FILES) {
      return TableFiles.select(among, test);
    }
    Match last = everyRow ? lastMust : lastMay;
    if (last == null || !last.domain.equals(domain) || !last.among.equals(among)) {
      last = new Match(domain, (BitSet) among.clone(), TableFiles.select(among, test, true));
      if (everyRow) {
        lastMust = last;
      } else {
        lastMay = last;
      }
    }
    return (BitSet) last.found.clone();
  }

  private PackedBounds block(int file) {
    return blocks[entryOfFile == null ? FileChunk.numberOf(file) : 0];
  }

  private int entry(int file) {
    return entryOfFile == null ? FileChunk.slotOf(file) : entryOfFile.applyAsInt(file);
  }
}
