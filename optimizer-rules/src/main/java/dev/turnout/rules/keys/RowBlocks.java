package dev.turnout.rules.keys;

import com.google.common.collect.AbstractIterator;
import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** Packs rows into byte arrays, which Spark stores and sends with no serializer's work per row. */
final class RowBlocks {
  private static final int BLOCK_BYTES = 64 << 10;

  private RowBlocks() {}

  /** Returns blocks in which each row's bytes follow their length. */
  static Iterator<byte[]> pack(Iterator<InternalRow> rows) {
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
