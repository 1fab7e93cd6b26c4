package dev.turnout.rules.keys;

import com.google.common.collect.AbstractIterator;
import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import dev.turnout.cost.CostModel;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** Packs rows into byte arrays, which Spark stores and sends with no serializer's work per row. */
public final class RowBlocks {
  private static final int BLOCK_BYTES = 64 << 10;

  private RowBlocks() {}

  /** Returns blocks in which each row's bytes follow their length. */
  public static Iterator<byte[]> pack(Iterator<InternalRow> rows) {
    return new AbstractIterator<>() {
      @Override
      protected byte @Nullable [] computeNext() {
        if (!rows.hasNext()) {
          return endOfData();
        }
        ByteArrayDataOutput block = ByteStreams.newDataOutput();
        for (long bytes = 0; bytes < BLOCK_BYTES && rows.hasNext(); ) {
          byte[] row = ((UnsafeRow) rows.next()).getBytes();
          // The length takes a whole word, so that each row stays aligned.
          block.writeLong(row.length);
          block.write(row);
          bytes += Long.BYTES + row.length;
        }
        return block.toByteArray();
      }
    };
  }

  /** Returns the rows of some blocks, if the driver can hold that many bytes. */
  public static Optional<List<InternalRow>> fetch(JavaRDD<byte[]> blocks, int columns) {
    long most = CostModel.maxHeldBytes();
    long share = CostModel.heldBytesOfTask(blocks.getNumPartitions());
    List<byte[]> sent = blocks.mapPartitions(own -> atMost(share, own)).collect();
    return sent.stream().anyMatch(block -> block.length == 0)
            || sent.stream().mapToLong(block -> block.length).sum() > most
        ? Optional.empty()
        : Optional.of(
            sent.stream().flatMap(block -> RowBlocks.unpack(block, columns).stream()).toList());
  }

  /** Returns the blocks, or one empty block if they take over {@code most} bytes. */
  private static Iterator<byte[]> atMost(long most, Iterator<byte[]> blocks) {
    List<byte[]> kept = new ArrayList<>();
    for (long bytes = 0; blocks.hasNext(); ) {
      byte[] block = blocks.next();
      bytes += block.length;
      if (bytes > most) {
        return List.of(new byte[0]).iterator();
      }
      kept.add(block);
    }
    return kept.iterator();
  }

  static List<InternalRow> unpack(byte[] block, int columns) {
    List<InternalRow> rows = new ArrayList<>();
    for (ByteBuffer rest = ByteBuffer.wrap(block); rest.hasRemaining(); ) {
      int length = (int) rest.getLong();
      UnsafeRow row = new UnsafeRow(columns);
      row.pointTo(block, (long) Platform.BYTE_ARRAY_OFFSET + rest.position(), length);
      rows.add(row);
      rest.position(rest.position() + length);
    }
    return rows;
  }
}
