package dev.turnout.read;

import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.support.Memory;
import java.io.IOException;
import java.net.URI;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.internal.hadoop.metadata.IndexReference;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;

/**
 * What is remembered of a data file, which never changes.
 *
 * @param tail for a file that was sought in an object store, its bytes from the page indexes on
 */
record Footer(ParquetMetadata metadata, RemoteStream.Piece tail) {
  /** Most files' footers and page indexes fit in this. */
  private static final int LIKELY_TAIL_BYTES = 256 << 10;

  private static final int MAX_TAIL_BYTES = 8 << 20;

  private record Key(
      DeltaSnapshot.TableId table, URI path, long bytes, long modified, boolean withTail) {}

  private static final Memory.Shelf<Key, Footer> KNOWN = new Memory.Shelf<>(Footer::bytes);

  static Footer of(
      ReadPlan plan,
      FileSplit split,
      InputFile file,
      SeekableInputStream stream,
      Supplier<ParquetReadOptions> options)
      throws IOException {
    Key key =
        new Key(
            plan.table(),
            split.path(),
            split.fileBytes(),
            split.modified(),
            stream instanceof RemoteStream);
    Footer footer = KNOWN.find(key).orElse(null);
    if (footer == null) {
      footer =
          stream instanceof RemoteStream remote
              ? fetch(file, remote, options.get())
              : new Footer(
                  ParquetFileReader.readFooter(file, options.get(), stream),
                  RemoteStream.Piece.NONE);
      if (footer.metadata.getFileMetaData().getFileDecryptor() == null) {
        KNOWN.put(key, footer);
      }
    }
    return footer;
  }

  private static Footer fetch(InputFile file, RemoteStream stream, ParquetReadOptions options)
      throws IOException {
    long end = file.getLength();
    RemoteStream.Piece tail =
        RemoteStream.Piece.fetch(file, Math.max(0, end - LIKELY_TAIL_BYTES), end);
    stream.endsWith(tail);
    ParquetMetadata metadata = ParquetFileReader.readFooter(file, options, stream);
    long start =
        metadata.getBlocks().stream()
            .flatMap(group -> group.getColumns().stream())
            .flatMap(
                chunk ->
                    Stream.of(chunk.getColumnIndexReference(), chunk.getOffsetIndexReference()))
            .filter(Objects::nonNull)
            .mapToLong(IndexReference::getOffset)
            .min()
            .orElse(end);
    if (start < tail.start() && end - start <= MAX_TAIL_BYTES) {
      tail = RemoteStream.Piece.fetch(file, start, end);
    }
    return new Footer(metadata, tail.from(start));
  }

  /** A column chunk takes about 1 KB. */
  private long bytes() {
    return 1024L
            * (metadata.getBlocks().size() + 1)
            * metadata.getFileMetaData().getSchema().getPaths().size()
        + tail.bytes().length;
  }
}
