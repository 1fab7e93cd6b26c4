package dev.turnout;

import dev.turnout.catalog.ProxyStore;
import dev.turnout.proxy.table.ProxyTable;
import dev.turnout.proxy.table.TableName;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import scala.collection.immutable.Seq;

/**
 * Gives {@code DeltaTable.forName} a managed proxy's primary. That call asks the metastore itself,
 * and its MERGE is resolved without the analyzer, so reading the name is the only way in.
 */
final class DeltaTableNames extends ForwardingParser {
  /**
   * Enough frames for {@code forName}, {@code SparkSession.table} and parsers that wrap this one.
   */
  private static final int MAX_FRAMES = 12;

  DeltaTableNames(ParserInterface parser) {
    super(() -> parser);
  }

  @Override
  public Seq<String> parseMultipartIdentifier(String text) throws ParseException {
    return super.parseMultipartIdentifier(nameFor(text));
  }

  @Override
  public TableIdentifier parseTableIdentifier(String text) throws ParseException {
    return super.parseTableIdentifier(nameFor(text));
  }

  private String nameFor(String text) throws ParseException {
    return !isAskedByForName()
        ? text
        : ProxyStore.find(super.parseMultipartIdentifier(text))
            .filter(ProxyTable::isManaged)
            .map(proxy -> proxy.targets().primaryName().sql())
            .orElse(text);
  }

  /**
   * Whether {@code DeltaTable.forName} is the caller. Names that Turnout itself parses while it
   * answers that call do not count.
   */
  private static boolean isAskedByForName() {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames
                    .limit(MAX_FRAMES)
                    .takeWhile(frame -> !frame.getClassName().equals(TableName.class.getName()))
                    .anyMatch(
                        frame ->
                            frame.getClassName().equals("io.delta.tables.DeltaTable$")
                                && frame.getMethodName().equals("forName")));
  }
}
