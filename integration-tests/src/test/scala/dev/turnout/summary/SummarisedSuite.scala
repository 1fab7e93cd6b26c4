package dev.turnout.summary

import dev.turnout.index.IndexedSuite
import dev.turnout.support.Ran

/** Makes a table of calls, and checks which summary answers a query of it. */
abstract class SummarisedSuite extends IndexedSuite {

  /**
   * A call every two minutes from 2026-03-26, so 3,600 of them pass a weekend on which clocks
   * change.
   */
  protected def calls(from: Int, until: Int): String =
    s"""SELECT id, timestamp_seconds(1774483200 + id * 120) AS ts, IF(id % 50 = 7, NULL, concat('s', id % 3)) AS service,
      |int(id DIV 5 % 2) AS code, IF(id % 11 = 0, NULL, int(id * 37 % 1000)) AS ms, decimal(id * 13 % 700) / 100 AS price,
      |CAST(id % 90 * 1.25 AS DECIMAL(6, 2)) AS fee, id * 31 % 400 AS user, id % 7 > 0 AS ok FROM range($from, $until, 1, 1)""".stripMargin

  protected def callsTable(name: String, clauses: String = ""): Unit =
    layOut(name, calls(0, 3600), "id", 900, clauses)

  /** Checks a query against stock, and that these summaries and no others answer it. */
  protected def answered(query: String, summaries: String*): Ran = {
    val ran = same(query)
    assert(
      access(ran).filter(_.endsWith(" summary")).distinct == summaries.map(_ + " summary"),
      query)
    ran
  }

  /** Checks that no row of the table is read either. */
  protected def answeredWholly(query: String, summary: String): Ran = {
    val ran = answered(query, summary)
    assert(ran.operators.count(_.nodeName.contains("Scan")) == 1, s"$query\n${ran.plan}")
    ran
  }

  protected def declined(query: String, reason: String): Unit = {
    answered(query)
    val stated = reasons(query, "summary", "declined")
    assert(stated.contains(reason), query): Unit
  }
}
