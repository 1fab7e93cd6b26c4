package dev.turnout.index;

import com.google.common.hash.Hashing;
import com.google.common.math.IntMath;
import dev.turnout.domain.Key;
import dev.turnout.read.parquet.MeteredFile;
import dev.turnout.read.parquet.RemoteStream;
import dev.turnout.support.Cancellation;
import dev.turnout.support.ReadMeter;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.column.values.bloomfilter.BlockSplitBloomFilter;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.spark.sql.catalyst.expressions.XXH64;

/**
 * A Bloom filter of one part's leading keys, in a file beside it. A key's bits all lie in one
 * block, so one small read rules most parts out. Each block has a checksum, since a wrong bit would
 * hide a row.
 */
public final class KeyFilter {
  private static final int BITSET_BYTES = 1 << 10;
  static final int BLOCK_BYTES = BITSET_BYTES + Integer.BYTES;

  /** Ten bits to a key let about one absent key in a hundred pass. */
  private static final int KEYS_PER_BLOCK = BITSET_BYTES * Byte.SIZE / 10;

  /** More blocks than this are taken for a manifest's mistake. */
  static final int MAX_BLOCKS = 1 << 16;

  private KeyFilter() {}

  public static long hash(Key key) {
    return XXH64.hashLong(key.fingerprint(), 0);
  }

  /** Writes the filter of a part, and returns its number of blocks, or 0 if it gets no filter. */
  public static int write(long[] hashes, Path part, Configuration conf) throws IOException {
    int count = IntMath.divide(hashes.length, KEYS_PER_BLOCK, RoundingMode.CEILING);
    if (count == 0 || count > MAX_BLOCKS) {
      return 0;
    }
    List<BlockSplitBloomFilter> blocks =
        Stream.generate(() -> new BlockSplitBloomFilter(new byte[BITSET_BYTES]))
            .limit(count)
            .toList();
    for (long hash : hashes) {
      blocks.get(blockOf(hash, count)).insertHash(hash);
    }
    try (DataOutputStream out = part.getFileSystem(conf).create(pathOf(part), false)) {
      for (int block = 0; block < count; block++) {
        ByteArrayOutputStream bits = new ByteArrayOutputStream();
        blocks.get(block).writeTo(bits);
        bits.writeTo(out);
        out.writeInt(checksum(part, block, count, bits.toByteArray()));
      }
    }
    return count;
  }

  /** Returns the keys that a part may hold. A filter that cannot be read rules nothing out. */
  static List<Key> passing(List<Key> keys, Path part, int count, Configuration conf) {
    TreeMap<Integer, List<Key>> byBlock = new TreeMap<>();
    keys.forEach(
        key ->
            byBlock.computeIfAbsent(blockOf(hash(key), count), own -> new ArrayList<>()).add(key));
    if (byBlock.isEmpty()) {
      return keys;
    }
    FileStatus file = new FileStatus((long) count * BLOCK_BYTES, false, 0, 1, 0, pathOf(part));
    List<Key> passing = new ArrayList<>();
    try (SeekableInputStream in = open(HadoopInputFile.fromStatus(file, conf), byBlock)) {
      for (Map.Entry<Integer, List<Key>> block : byBlock.entrySet()) {
        byte[] stored = new byte[BLOCK_BYTES];
        in.seek((long) block.getKey() * BLOCK_BYTES);
        in.readFully(stored);
        byte[] bits = Arrays.copyOf(stored, BITSET_BYTES);
        if (ByteBuffer.wrap(stored).getInt(BITSET_BYTES)
            != checksum(part, block.getKey(), count, bits)) {
          return keys;
        }
        BlockSplitBloomFilter filter = new BlockSplitBloomFilter(bits);
        block.getValue().stream().filter(key -> filter.findHash(hash(key))).forEach(passing::add);
      }
      return passing;
    } catch (IOException | RuntimeException unreadable) {
      Cancellation.passOn(unreadable);
      return keys;
    }
  }

  /** Opens a filter so that, in an object store, one request fetches all the wanted blocks. */
  private static SeekableInputStream open(HadoopInputFile file, SortedMap<Integer, ?> blocks)
      throws IOException {
    InputFile metered = new MeteredFile(file, ReadMeter.current().indexBytes);
    if (!RemoteStream.isRemote(file.getPath().toUri())) {
      return metered.newStream();
    }
    RemoteStream stream = new RemoteStream(metered);
    stream.coalesce((long) blocks.firstKey() * BLOCK_BYTES, (blocks.lastKey() + 1L) * BLOCK_BYTES);
    return stream;
  }

  /** Parquet's filter uses all bits of the hash, so the block comes from a second one. */
  private static int blockOf(long hash, int count) {
    return (int) Long.remainderUnsigned(XXH64.hashLong(hash, 1), count);
  }

  /**
   * Returns a block's checksum. It includes the part's name and the block's place, so that no other
   * block can pass for this one.
   */
  private static int checksum(Path part, int block, int count, byte[] bits) {
    return Hashing.crc32()
        .newHasher()
        .putString(part.getName(), StandardCharsets.UTF_8)
        .putInt(block)
        .putInt(count)
        .putBytes(bits)
        .hash()
        .asInt();
  }

  private static Path pathOf(Path part) {
    return new Path(
        part.getParent(), StringUtils.removeEnd(part.getName(), ".parquet") + ".filter");
  }
}
