package dev.turnout.files;

import java.io.Serializable;
import java.util.BitSet;
import java.util.List;

/**
 * Identifies how one file list numbers its files, without keeping the list alive. A numbering
 * equals only itself.
 */
public final class Numbering implements Serializable {
  private static final long serialVersionUID = 1L;

  private final long[] chunkIds;

  Numbering(List<FileChunk> chunks) {
    chunkIds = chunks.stream().mapToLong(chunk -> chunk.id).toArray();
  }

  /** The numbers that may name another file than in {@code other}, or a changed one. */
  public BitSet differencesFrom(Numbering other) {
    BitSet files = new BitSet();
    for (int chunk = 0; chunk < Math.max(chunkIds.length, other.chunkIds.length); chunk++) {
      if (chunk >= Math.min(chunkIds.length, other.chunkIds.length)
          || chunkIds[chunk] != other.chunkIds[chunk]) {
        files.set(chunk * FileChunk.SIZE, (chunk + 1) * FileChunk.SIZE);
      }
    }
    return files;
  }
}
