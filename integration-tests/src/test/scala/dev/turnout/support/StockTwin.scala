package dev.turnout.support

import org.apache.spark.sql.{SparkSession, TestAccess}
import org.apache.spark.sql.connector.catalog.{Identifier, Table}
import org.apache.spark.sql.delta.catalog.DeltaCatalog

/** A session without Turnout that mirrors another, and reads a proxy as its default target. */
final class StockTwin(original: SparkSession) {
  private lazy val twin = TestAccess.withDeltaAlone(original)

  def run(query: String): Ran = twin.withActive {
    val settings =
      original.conf.getAll + ("spark.sql.catalog.spark_catalog" -> classOf[DefaultTargets].getName)
    val conf = twin.sessionState.conf
    conf.getAllConfs.keySet
      .diff(settings.keySet)
      .filterNot(_.contains("fieldId"))
      .foreach(conf.unsetConf)
    settings.foreach { case (key, value) => conf.setConfString(key, value) }
    twin.catalog.setCurrentDatabase(original.catalog.currentDatabase)
    val (from, to) = (original.sessionState, twin.sessionState)
    for (name <- from.catalog.getTempViewNames())
      to.catalog.createTempView(
        name,
        from.catalog.getRawTempView(name).get,
        overrideIfExists = true)
    for (name <- from.functionRegistry.listFunction() if !to.functionRegistry.functionExists(name))
      to.functionRegistry.registerFunction(
        name,
        from.functionRegistry.lookupFunction(name).get,
        from.functionRegistry.lookupFunctionBuilder(name).get)
    new Ran(twin.sql(query))
  }
}

/** Delta's catalog, with a proxy's name standing for its default target. */
final class DefaultTargets extends DeltaCatalog {
  override def loadTable(name: Identifier): Table = super.loadTable(name) match {
    case table
        if table.getClass.getSimpleName == "V1Table" && table.properties.get(
          "provider") == "proxy" =>
      val target =
        table.properties.getOrDefault("default", table.properties.get("targets").split(",").head)
      val parts =
        name.namespace.toSeq ++ spark.sessionState.sqlParser.parseMultipartIdentifier(target)
      super.loadTable(Identifier.of(Array(parts.init.last), parts.last))
    case table => table
  }
}
