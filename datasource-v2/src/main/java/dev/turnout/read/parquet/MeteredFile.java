package dev.turnout.read.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import org.apache.parquet.bytes.ByteBufferAllocator;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.ParquetFileRange;
import org.apache.parquet.io.SeekableInputStream;

/** A file whose streams add the bytes that they give to a count. */
public record MeteredFile(InputFile file, LongAdder bytes) implements InputFile {
  @Override
  public long getLength() throws IOException {
    return file.getLength();
  }

  @Override
  public SeekableInputStream newStream() throws IOException {
    return new Metered(file.newStream(), bytes);
  }

  /** Parquet's messages name a file by this. */
  @Override
  public String toString() {
    return file.toString();
  }

  private static final class Metered extends SeekableInputStream {
    private final SeekableInputStream stream;
    private final LongAdder bytes;

    Metered(SeekableInputStream stream, LongAdder bytes) {
      this.stream = stream;
      this.bytes = bytes;
    }

    private int counted(int read) {
      bytes.add(Math.max(0, read));
      return read;
    }

    @Override
    public int read() throws IOException {
      int value = stream.read();
      counted(value < 0 ? 0 : 1);
      return value;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      return counted(stream.read(buffer, offset, length));
    }

    @Override
    public int read(ByteBuffer buffer) throws IOException {
      return counted(stream.read(buffer));
    }

    @Override
    public void readFully(byte[] buffer) throws IOException {
      readFully(buffer, 0, buffer.length);
    }

    @Override
    public void readFully(byte[] buffer, int offset, int length) throws IOException {
      stream.readFully(buffer, offset, length);
      counted(length);
    }

    @Override
    public void readFully(ByteBuffer buffer) throws IOException {
      int length = buffer.remaining();
      stream.readFully(buffer);
      counted(length);
    }

    @Override
    public boolean readVectoredAvailable(ByteBufferAllocator allocator) {
      return stream.readVectoredAvailable(allocator);
    }

    @Override
    public void readVectored(List<ParquetFileRange> ranges, ByteBufferAllocator allocator)
        throws IOException {
      stream.readVectored(ranges, allocator);
      ranges.forEach(range -> counted(range.getLength()));
    }

    @Override
    public long skip(long count) throws IOException {
      return stream.skip(count);
    }

    @Override
    public long getPos() throws IOException {
      return stream.getPos();
    }

    @Override
    public void seek(long position) throws IOException {
      stream.seek(position);
    }

    @Override
    public void close() throws IOException {
      stream.close();
    }
  }
}
