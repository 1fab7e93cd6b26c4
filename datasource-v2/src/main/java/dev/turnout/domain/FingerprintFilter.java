package dev.turnout.domain;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.expressions.XXH64;

/**
 * A Bloom filter of {@link Key#fingerprint fingerprints} that keeps a key's bits in one word. A
 * scan tests every row, and Spark's own filter takes longer for that than the join that it would
 * spare.
 */
public final class FingerprintFilter implements Serializable {
  private static final long serialVersionUID = 1L;

  /** With four bits set for each key, about one absent key in 200 passes. */
  private static final int KEYS_PER_WORD = 4;

  private final long[] words;

  public FingerprintFilter(long[] fingerprints) {
    words = new long[fingerprints.length / KEYS_PER_WORD + 1];
    for (long fingerprint : fingerprints) {
      long hash = XXH64.hashLong(fingerprint, 0);
      words[wordOf(hash)] |= bitsOf(hash);
    }
  }

  /** False proves that the fingerprint was not among those given. */
  public boolean mayContain(long fingerprint) {
    long hash = XXH64.hashLong(fingerprint, 0);
    long bits = bitsOf(hash);
    return (words[wordOf(hash)] & bits) == bits;
  }

  private int wordOf(long hash) {
    return (int) (((hash >>> Integer.SIZE) * words.length) >>> Integer.SIZE);
  }

  /** A shift uses only the low six bits of its distance. */
  private static long bitsOf(long hash) {
    int low = (int) hash;
    return (1L << low) | (1L << (low >>> 6)) | (1L << (low >>> 12)) | (1L << (low >>> 18));
  }
}
