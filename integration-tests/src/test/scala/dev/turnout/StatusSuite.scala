package dev.turnout

import dev.turnout.support.{TestSpark, TurnoutSuite}
import org.apache.spark.sql.SparkSession

class StatusSuite extends TurnoutSuite {
  private def off(session: SparkSession = spark) = session
    .sql("CALL turnout.status()")
    .collect()
    .collect { case row if row.get(2) == false => row.getString(0) -> row.getString(3) }
    .toMap

  test("status gives the versions found") {
    val versions = sql("CALL turnout.status()").collect().map(row => row.get(0) -> row.get(1)).toMap
    assert(versions("spark") == org.apache.spark.SPARK_VERSION)
    assert(versions("delta") == io.delta.VERSION)
  }

  test("status says what turned each feature off") {
    assert(off().isEmpty)
    withSettings("spark.turnout.writes.enabled" -> false, "spark.turnout.driver.maxBytes" -> 0) {
      assert(
        off() == Map(
          "keyed_writes" -> "spark.turnout.writes.enabled is false",
          "small_writes" -> "spark.turnout.writes.enabled is false",
          "driver" -> "spark.turnout.driver.maxBytes is 0"
        ))
    }
    assert(stock(off()).get("indexes").contains("spark.turnout.enabled is false"))
    assert(!stock(off()).contains("erasure"))
    assert(off(TestSpark.withDeltaCatalog(spark.newSession())).keySet == Set("named_proxies"))
  }
}
