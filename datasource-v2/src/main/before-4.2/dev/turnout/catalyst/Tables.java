package dev.turnout.catalyst;

import dev.turnout.support.Scalas;
import java.net.URI;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Map;
import scala.collection.immutable.Seq;

/** Builds the table and scan descriptions that gained a parameter in Spark 4.2. */
public final class Tables {
  private Tables() {}

  public static Column[] columnsOf(StructType schema) {
    return CatalogV2Util.structTypeToV2Columns(schema);
  }

  public static DataSourceV2ScanRelation scanned(
      DataSourceV2Relation relation, Scan scan, Seq<AttributeReference> output) {
    return new DataSourceV2ScanRelation(relation, scan, output, Option.empty(), Option.empty());
  }

  /** Describes a new external table for the metastore. */
  public static CatalogTable external(
      TableIdentifier name,
      URI location,
      StructType schema,
      String provider,
      String owner,
      Map<String, String> properties,
      Option<String> comment) {
    Map<String, String> none = Scalas.scalaMap(java.util.Map.of());
    return new CatalogTable(
        name,
        CatalogTableType.EXTERNAL(),
        new CatalogStorageFormat(
            Option.apply(location), Option.empty(), Option.empty(), Option.empty(), false, none),
        schema,
        Option.apply(provider),
        Scalas.seqOf(),
        Option.empty(),
        owner,
        System.currentTimeMillis(),
        -1,
        "",
        properties,
        Option.empty(),
        Option.empty(),
        comment,
        Option.empty(),
        Scalas.seqOf(),
        false,
        true,
        none,
        Option.empty());
  }
}
