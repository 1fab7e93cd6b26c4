package dev.turnout.read.parquet;

import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.internal.filter2.columnindex.ColumnIndexStore.MissingOffsetIndexException;

/** Says whether a decoder can read some rows of a selected row group, instead of all of them. */
final class PageAccess {
  private final ParquetFile file;
  private final List<BlockMetaData> groups;
  private final Set<ColumnPath> columns;
  private final Set<ColumnPath> voidColumns;

  PageAccess(ParquetFile file, BatchDecoder decoder) {
    this.file = file;
    this.groups = file.rowGroups().getRowGroups();
    this.columns = decoder.paths();
    this.voidColumns = decoder.voidPaths();
  }

  /**
   * Whether Spark's decoders can skip values in every row group. The decoders for the DELTA
   * encodings lose their place when they skip, and the one for VOID throws.
   */
  boolean canSkipValues() {
    return groups.stream().allMatch(this::canSkipValues);
  }

  private boolean canSkipValues(BlockMetaData group) {
    return ParquetFile.chunks(group, columns)
        .noneMatch(
            chunk ->
                voidColumns.contains(chunk.getPath())
                    || chunk.getEncodings().stream()
                        .anyMatch(encoding -> encoding.name().startsWith("DELTA_")));
  }

  /** Whether any choice of rows can be decoded, in every row group. */
  boolean canSeek() {
    return IntStream.range(0, groups.size()).allMatch(this::canSeek);
  }

  /** Whether any choice of one row group's rows can be decoded. */
  boolean canSeek(int group) {
    return !columns.isEmpty()
        && canSkipValues(groups.get(group))
        && ParquetFile.chunks(groups.get(group), columns)
            .allMatch(chunk -> chunk.getOffsetIndexReference() != null && isIndexed(group, chunk));
  }

  private boolean isIndexed(int group, ColumnChunkMetaData chunk) {
    return switch (file.writer()) {
      case SPARK -> true;
      case LOCATES_PAGES -> hasSoundIndex(group, chunk);
      case UNKNOWN -> false;
    };
  }

  private boolean hasSoundIndex(int group, ColumnChunkMetaData chunk) {
    try {
      OffsetIndex pages =
          file.rowGroups().getColumnIndexStore(group).getOffsetIndex(chunk.getPath());
      // A list's later pages may start inside a row, which the index does not show.
      boolean isFlat =
          file.metadata().getSchema().getMaxRepetitionLevel(chunk.getPath().toArray()) == 0;
      return (isFlat || pages.getPageCount() == 1)
          && agreesWithFooter(pages, chunk, groups.get(group).getRowCount());
    } catch (MissingOffsetIndexException unreadable) {
      return false;
    }
  }

  /** Whether the pages follow each other to the chunk's end, and each holds some of its rows. */
  private static boolean agreesWithFooter(OffsetIndex pages, ColumnChunkMetaData chunk, long rows) {
    if (pages.getPageCount() == 0
        || pages.getFirstRowIndex(0) != 0
        || pages.getOffset(0) < chunk.getStartingPos()) {
      return false;
    }
    long end = pages.getOffset(0);
    for (int page = 0; page < pages.getPageCount(); page++) {
      if (pages.getOffset(page) != end
          || pages.getLastRowIndex(page, rows) < pages.getFirstRowIndex(page)) {
        return false;
      }
      end += pages.getCompressedPageSize(page);
    }
    return end == chunk.getStartingPos() + chunk.getTotalSize();
  }
}
