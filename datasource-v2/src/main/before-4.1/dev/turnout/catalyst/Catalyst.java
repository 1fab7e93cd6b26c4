package dev.turnout.catalyst;

import dev.turnout.support.Scalas;
import java.util.Map;
import org.apache.spark.sql.catalyst.analysis.Analyzer;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.RelationResolution;
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BinaryExpression;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.TimeAdd;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.OptionList;
import org.apache.spark.sql.catalyst.plans.logical.UnresolvedTableSpec;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Enumeration;
import scala.Option;
import scala.collection.immutable.Seq;

/** The names and signatures that changed in Spark 4.1. */
public final class Catalyst {
  /** A timestamp on the left, plus an interval on the right. */
  public static final Class<? extends BinaryExpression> ADD_INTERVAL = TimeAdd.class;

  private Catalyst() {}

  public static RelationResolution relationsOf(Analyzer analyzer) {
    return new RelationResolution(analyzer.catalogManager());
  }

  public static DataSourceV2Relation relation(
      Table table,
      Seq<AttributeReference> output,
      Option<CatalogPlugin> catalog,
      Option<Identifier> name,
      CaseInsensitiveStringMap options) {
    return new DataSourceV2Relation(table, output, catalog, name, options);
  }

  public static UnresolvedTableSpec tableSpec(
      scala.collection.immutable.Map<String, String> properties,
      String provider,
      Option<String> location) {
    return new UnresolvedTableSpec(
        properties,
        Option.apply(provider),
        new OptionList(Scalas.seqOf()),
        location,
        Option.empty(),
        Option.empty(),
        Option.empty(),
        false);
  }

  public static Table createTable(
      TableCatalog catalog,
      Identifier name,
      Column[] columns,
      Transform[] partitions,
      Map<String, String> properties)
      throws TableAlreadyExistsException, NoSuchNamespaceException {
    return catalog.createTable(name, columns, partitions, properties);
  }

  /** Drops what is cached of a table or view, and with {@code cascade} all that reads it. */
  public static void uncache(SparkSession spark, Seq<String> name, boolean cascade) {
    spark.sharedState().cacheManager().uncacheTableOrView(spark, name, cascade);
  }

  /** Returns a sum that is NULL if it overflows. */
  public static Sum trySum(Expression value) {
    return new Sum(value, EvalMode.TRY());
  }

  public static Enumeration.Value modeOf(Sum sum) {
    return sum.evalMode();
  }
}
