package dev.turnout.read.parquet;

import dev.turnout.support.Search;
import java.util.List;
import java.util.Optional;
import java.util.PrimitiveIterator;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.page.DataPage;
import org.apache.parquet.column.page.DataPageV1;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.column.page.PageReader;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.jspecify.annotations.Nullable;

/**
 * The pages of a row group, each cut off after its last wanted row. Spark's decoder would otherwise
 * unpack the rest of a page only to skip it, which is much of the cost of fetching a single row.
 */
record TrimmedPages(PageReadStore pages, RowRanges wanted) implements PageReadStore {
  @Override
  public PageReader getPageReader(ColumnDescriptor column) {
    PageReader whole = pages.getPageReader(column);
    // In a list, a row has any number of values.
    if (column.getMaxRepetitionLevel() > 0) {
      return whole;
    }
    return new PageReader() {
      @Override
      public @Nullable DictionaryPage readDictionaryPage() {
        return whole.readDictionaryPage();
      }

      @Override
      public long getTotalValueCount() {
        return whole.getTotalValueCount();
      }

      @Override
      public @Nullable DataPage readPage() {
        DataPage page = whole.readPage();
        return page instanceof DataPageV1 plain ? trimmed(plain) : page;
      }
    };
  }

  private DataPage trimmed(DataPageV1 page) {
    // A page has no first row unless it was found through an offset index.
    long first = page.getFirstRowIndex().orElse(-1L);
    List<RowRanges.Range> ranges = wanted.getRanges();
    int before =
        Search.firstWhere(
            ranges.size(), range -> ranges.get(range).from >= first + page.getValueCount());
    long rows = first < 0 || before == 0 ? 0 : ranges.get(before - 1).to - first + 1;
    return rows <= 0 || rows >= page.getValueCount()
        ? page
        : new DataPageV1(
            page.getBytes(),
            (int) rows,
            page.getUncompressedSize(),
            first,
            (int) rows,
            page.getStatistics(),
            page.getRlEncoding(),
            page.getDlEncoding(),
            page.getValueEncoding());
  }

  @Override
  public long getRowCount() {
    return pages.getRowCount();
  }

  @Override
  public Optional<Long> getRowIndexOffset() {
    return pages.getRowIndexOffset();
  }

  @Override
  public Optional<PrimitiveIterator.OfLong> getRowIndexes() {
    return pages.getRowIndexes();
  }

  @Override
  public void close() {
    pages.close();
  }
}
