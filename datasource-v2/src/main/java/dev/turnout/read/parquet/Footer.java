package dev.turnout.read.parquet;

import com.google.common.collect.Iterables;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.memory.Caches;
import dev.turnout.read.plan.FileSplit;
import dev.turnout.read.plan.ReadPlan;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.crypto.DecryptionPropertiesFactory;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.FileMetaData.EncryptionType;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.internal.hadoop.metadata.IndexReference;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;

/**
 * The cached footer of a data file. It stays valid because the file never changes.
 *
 * @param tail for a file that was sought in an object store, its bytes from the page indexes on
 */
record Footer(ParquetMetadata metadata, RemoteStream.Piece tail) {
  /** Most files' footers and page indexes fit in this. */
  private static final int LIKELY_TAIL_BYTES = 256 << 10;

  private static final int MAX_TAIL_BYTES = 8 << 20;

  /** A path alone does not name a file's contents: another writer may use it again. */
  private record Key(
      DeltaSnapshot.TableId table, URI path, long bytes, long modified, boolean withTail) {
    Key(ReadPlan plan, FileSplit split, SeekableInputStream stream) {
      this(
          plan.storage().table(),
          split.path(),
          split.file().bytes(),
          split.file().modified(),
          stream instanceof RemoteStream);
    }
  }

  /** All sessions share this cache, so it has no footer that is encrypted or took a user's keys. */
  private static final Caches.Region<Key, Footer> KNOWN = new Caches.Region<>(Footer::bytes);

  /**
   * Returns a file's cached footer, if any. A hit does not show that this user may read the file,
   * or that the file still exists.
   */
  static Optional<Footer> cached(
      ReadPlan plan, FileSplit split, HadoopInputFile file, SeekableInputStream stream) {
    // A session's crypto factory may refuse files that are not encrypted.
    return file.getConfiguration()
                .get(DecryptionPropertiesFactory.CRYPTO_FACTORY_CLASS_PROPERTY_NAME)
            == null
        ? KNOWN.find(new Key(plan, split, stream))
        : Optional.empty();
  }

  static Footer read(
      ReadPlan plan,
      FileSplit split,
      InputFile file,
      SeekableInputStream stream,
      ParquetReadOptions options)
      throws IOException {
    Footer footer =
        stream instanceof RemoteStream remote
            ? fetch(file, remote, options)
            : new Footer(
                ParquetFileReader.readFooter(file, options, stream), RemoteStream.Piece.NONE);
    if (!footer.isEncrypted() && footer.metadata.getFileMetaData().getFileDecryptor() == null) {
      KNOWN.put(new Key(plan, split, stream), footer);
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
    List<ColumnChunkMetaData> chunks =
        metadata.getBlocks().stream()
            .flatMap(group -> group.getColumns().stream())
            .filter(chunk -> !chunk.isEncrypted())
            .toList();
    long firstIndex =
        chunks.stream()
            .flatMap(
                chunk ->
                    Stream.of(chunk.getColumnIndexReference(), chunk.getOffsetIndexReference()))
            .filter(Objects::nonNull)
            .mapToLong(IndexReference::getOffset)
            .min()
            .orElse(end);
    // The tail holds no page, so that every row comes from a request that the store has allowed.
    long start =
        chunks.stream()
            .mapToLong(chunk -> Math.min(end, chunk.getStartingPos() + chunk.getTotalSize()))
            .reduce(firstIndex, Math::max);
    if (start < tail.start() && end - start <= MAX_TAIL_BYTES) {
      tail = RemoteStream.Piece.fetch(file, start, end);
    }
    return new Footer(metadata, tail.from(start));
  }

  /**
   * The byte of the file that decides which split reads a row group. The place of an encrypted
   * chunk needs its key, so an encrypted file is divided by its rows instead.
   */
  long middleOf(BlockMetaData group, long fileBytes) {
    if (!isEncrypted()) {
      return group.getStartingPos() + group.getCompressedSize() / 2;
    }
    BlockMetaData last = Iterables.getLast(metadata.getBlocks());
    long middleRow = group.getRowIndexOffset() + group.getRowCount() / 2;
    return (long)
        (fileBytes * (double) middleRow / (last.getRowIndexOffset() + last.getRowCount()));
  }

  private boolean isEncrypted() {
    return metadata.getFileMetaData().getEncryptionType() != EncryptionType.UNENCRYPTED;
  }

  /** Estimates the footer's memory, at about 1 KB for each column chunk. */
  private long bytes() {
    return 1024L
            * (metadata.getBlocks().size() + 1)
            * metadata.getFileMetaData().getSchema().getPaths().size()
        + tail.bytes().length;
  }
}
