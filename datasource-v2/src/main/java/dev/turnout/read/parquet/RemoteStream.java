package dev.turnout.read.parquet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import dev.turnout.support.Parallel;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.parquet.bytes.ByteBufferAllocator;
import org.apache.parquet.io.DelegatingSeekableInputStream;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.ParquetFileRange;
import org.apache.parquet.io.SeekableInputStream;

/**
 * Reads a file in an object store in few round trips. A lookup reads two dozen small pieces of it:
 * those in a chosen span come from one request, and the others from requests that overlap.
 */
public final class RemoteStream extends DelegatingSeekableInputStream {
  private static final Set<String> CHEAP_TO_SEEK = Set.of("file", "hdfs");

  /** Reading this much takes about as long as a few round trips. */
  private static final int MAX_SPAN_BYTES = 8 << 20;

  /** A gap this short costs less to read than another request does. */
  private static final int MAX_GAP_BYTES = 128 << 10;

  /** Some bytes of the file. */
  @SuppressWarnings("ArrayRecordComponent")
  record Piece(long start, byte[] bytes) {
    static final Piece NONE = new Piece(0, new byte[0]);

    static Piece fetch(InputFile file, long start, long end) throws IOException {
      byte[] bytes = new byte[Math.toIntExact(end - start)];
      try (SeekableInputStream stream = file.newStream()) {
        stream.seek(start);
        stream.readFully(bytes);
      }
      return new Piece(start, bytes);
    }

    /** Returns the piece without the bytes before {@code first}. */
    Piece from(long first) {
      return first <= start
          ? this
          : new Piece(first, Arrays.copyOfRange(bytes, (int) (first - start), bytes.length));
    }

    long end() {
      return start + bytes.length;
    }

    boolean holds(long from, long until) {
      return from >= start && until <= end();
    }
  }

  private final Source source;

  public RemoteStream(InputFile file) {
    this(new Source(file));
  }

  private RemoteStream(Source source) {
    super(source);
    this.source = source;
  }

  /** Whether each request to a file takes a round trip. */
  public static boolean isRemote(URI file) {
    return !CHEAP_TO_SEEK.contains(file.getScheme());
  }

  /** Serves the end of the file, with its footer and page indexes, from these bytes. */
  void endsWith(Piece tail) {
    source.tail = tail;
  }

  /** Whether the store has answered a request of this stream's. */
  boolean hasFetched() {
    return source.hasFetched;
  }

  /**
   * Asks for the bytes from {@code start} to {@code end} to be read in one request, if few enough.
   */
  public void coalesce(long start, long end) {
    if (start < end && end - start <= MAX_SPAN_BYTES) {
      source.endsByStart.put(start, end);
    }
  }

  @Override
  public boolean readVectoredAvailable(ByteBufferAllocator allocator) {
    return true;
  }

  @Override
  public void readVectored(List<ParquetFileRange> ranges, ByteBufferAllocator allocator)
      throws IOException {
    List<Piece> pieces = new ArrayList<>();
    RangeSet<Long> missing = TreeRangeSet.create();
    for (ParquetFileRange range : ranges) {
      long end = range.getOffset() + range.getLength();
      Optional<Piece> known = source.pieceWith(range.getOffset(), end);
      known.ifPresentOrElse(
          pieces::add, () -> missing.add(Range.closed(range.getOffset(), end + MAX_GAP_BYTES)));
    }
    pieces.addAll(
        Parallel.map(
            missing.asRanges(),
            span -> source.fetch(span.lowerEndpoint(), span.upperEndpoint() - MAX_GAP_BYTES)));
    for (ParquetFileRange range : ranges) {
      Piece piece =
          Iterables.find(
              pieces, own -> own.holds(range.getOffset(), range.getOffset() + range.getLength()));
      range.setDataReadFuture(
          CompletableFuture.completedFuture(
              ByteBuffer.wrap(
                      piece.bytes, (int) (range.getOffset() - piece.start), range.getLength())
                  .slice()));
    }
  }

  @Override
  public long getPos() {
    return source.position;
  }

  @Override
  public void seek(long position) {
    source.position = position;
  }

  private static final class Source extends InputStream {
    private final InputFile file;
    private final TreeMap<Long, Long> endsByStart = new TreeMap<>();
    private long position;
    private Piece tail = Piece.NONE;
    private Piece held = Piece.NONE;
    private volatile boolean hasFetched;

    Source(InputFile file) {
      this.file = file;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      if (position >= file.getLength()) {
        return length == 0 ? 0 : -1;
      }
      Piece piece = pieceWith(position, position + 1).orElse(null);
      if (piece == null) {
        // Parquet reads headers a byte at a time.
        piece =
            fetch(position, Math.min(file.getLength(), position + Math.max(length, MAX_GAP_BYTES)));
        held = piece;
      }
      int count = (int) Math.min(length, piece.end() - position);
      System.arraycopy(piece.bytes, (int) (position - piece.start), buffer, offset, count);
      position += count;
      return count;
    }

    Piece fetch(long start, long end) throws IOException {
      Piece piece = Piece.fetch(file, start, end);
      hasFetched = true;
      return piece;
    }

    /**
     * Returns a piece with these bytes: one in memory, or else a coalesced span, which this
     * fetches. Returns empty if neither has them.
     */
    Optional<Piece> pieceWith(long from, long until) throws IOException {
      Optional<Piece> known =
          Stream.of(tail, held).filter(piece -> piece.holds(from, until)).findFirst();
      Map.Entry<Long, Long> span = endsByStart.floorEntry(from);
      if (known.isPresent() || span == null || until > span.getValue()) {
        return known;
      }
      held = fetch(span.getKey(), span.getValue());
      return Optional.of(held);
    }
  }
}
