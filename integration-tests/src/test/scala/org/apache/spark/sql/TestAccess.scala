package org.apache.spark.sql

import org.apache.spark.scheduler.SparkListenerEvent
import org.apache.spark.util.JsonProtocol

/** Reaches what Spark keeps private to its package. */
object TestAccess {
  def drainEvents(spark: SparkSession): Unit = spark.sparkContext.listenerBus.waitUntilEmpty(120000)

  /** An event as a line of Spark's event log. */
  def asLogged(event: SparkListenerEvent): String =
    JsonProtocol.sparkEventToJsonString(event)

  /** A session on the same metastore, with Delta's extension alone. */
  def withDeltaAlone(other: SparkSession): SparkSession = {
    val extensions = new SparkSessionExtensions
    new io.delta.sql.DeltaSparkSessionExtension().apply(extensions)
    val constructor =
      classOf[classic.SparkSession].getDeclaredConstructors.maxBy(_.getParameterCount)
    constructor
      .newInstance(
        other.sparkContext,
        Some(other.sharedState),
        None,
        extensions,
        Map.empty,
        Map.empty)
      .asInstanceOf[SparkSession]
  }
}
