package dev.turnout.index;

import com.google.common.collect.AbstractIterator;
import dev.turnout.domain.TermPattern;
import dev.turnout.terms.Tokenizer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Turns rows of a value, a file and a position into entries with {@link Postings}. It gathers each
 * term's rows until a buffer is full, so a common term costs the sort few entries.
 */
final class Inversion extends AbstractIterator<InternalRow> {
  /**
   * The size is the same in every JVM, since a shuffle's task that runs again must give the same
   * entries. Otherwise a term that spans two parts could lose rows between them.
   */
  private static final long BUFFER_BYTES = 32 << 20;

  /** The heap that a term takes beside its bytes and its postings. */
  private static final int TERM_BYTES = 160;

  private final Iterator<InternalRow> rows;
  private final DataType type;
  private final Tokenizer tokenizer;
  private final Map<UTF8String, Postings> open = new HashMap<>();
  private final Deque<InternalRow> ready = new ArrayDeque<>();
  private long bufferedBytes;

  Inversion(Iterator<InternalRow> rows, DataType type) {
    this.rows = rows;
    this.type = type;
    this.tokenizer = Tokenizer.of(type).orElseThrow();
  }

  @Override
  protected @Nullable InternalRow computeNext() {
    while (ready.isEmpty() && bufferedBytes < BUFFER_BYTES && rows.hasNext()) {
      add(rows.next());
    }
    if (ready.isEmpty()) {
      open.forEach((term, postings) -> ready.add(postings.entryOf(term.getBytes())));
      open.clear();
      bufferedBytes = 0;
    }
    return ready.isEmpty() ? endOfData() : ready.remove();
  }

  private void add(InternalRow row) {
    int file = row.getInt(1);
    int position = row.getInt(2);
    Tokenizer.Sink sink =
        (bytes, length) -> add(UTF8String.fromBytes(bytes, 0, length), file, position);
    if (!row.isNullAt(0) && !tokenizer.split(row.get(0, type), sink)) {
      sink.accept(TermPattern.ANY_ROW);
    }
  }

  private void add(UTF8String term, int file, int position) {
    Postings postings = open.get(term);
    if (postings == null) {
      open.put(term.copy(), new Postings(file, position));
      bufferedBytes += TERM_BYTES + term.numBytes();
      return;
    }
    bufferedBytes += 2L * postings.add(file, position);
    if (postings.isFull()) {
      open.remove(term);
      ready.add(postings.entryOf(term.copy().getBytes()));
    }
  }
}
