package dev.turnout.rules

import org.apache.spark.sql.types.StringType
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import scala.jdk.CollectionConverters._
import dev.turnout.rules.plan.Plans
import io.delta.sql.DeltaSparkSessionExtension
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.DeltaLog
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.execution.QueryExecution
import org.apache.spark.sql.TestAccess
import org.apache.spark.sql.util.QueryExecutionListener

import dev.turnout.TurnoutExtension
import dev.turnout.notebooks.Scans
import dev.turnout.support.{Ran, Spans, TestSpark, TurnoutSuite}

/** Plain Delta tables get Turnout's scan when it gains, and lose nothing that stock does well. */
class AdoptionSuite extends TurnoutSuite {
  private val twoTraces = "trace_id IN ('t000', 't199')"
  private lazy val path = sql(s"DESCRIBE DETAIL ${Spans.byTrace}").head().getAs[String]("location")

  private def shape(ran: Ran): String = ran.plan.toString.replaceAll("(#|plan_id=)\\d+", "")

  test("by name, by path and with time travel") {
    withAndWithoutAqe {
      for (table <- Seq(Spans.byTrace, s"delta.`$path`", s"${Spans.byTrace} VERSION AS OF 0"))
        assert(same(s"SELECT * FROM $table WHERE $twoTraces").files == 2)
    }
    assert(spark.read.format("delta").load(path).where(twoTraces).inputFiles.length == 2)
  }

  test("the optimized plan is stock's for those who walk it, and Turnout's for the planner") {
    def operators(session: SparkSession, query: String) = session.withActive(
      Plans.nodes(session.sql(query).queryExecution.optimizedPlan).asScala.map(_.nodeName))
    val table = s"delta.`$path`"
    val stockSession = TestSpark.newStockSession()
    for (query <- Seq(
        s"SELECT * FROM $table WHERE $twoTraces",
        s"SELECT id FROM $table WHERE trace_id > 't1' ORDER BY trace_id, id LIMIT 3",
        s"SELECT count(*) FROM $table WHERE trace_id >= 't'",
        s"SELECT b.ms FROM $table a JOIN $table b USING (trace_id) WHERE a.id = 7",
        s"SELECT (SELECT max(id) FROM $table WHERE $twoTraces), (SELECT sum(ms) FROM $table WHERE $twoTraces)"
      ))
      withClue(query) {
        val (own, others) = operators(spark, query).partition(_ == "Rewritten")
        assert(own.size == 1 && others == operators(stockSession, query))
        assert(!same(query).plan.toString.contains("FileScan"))
        assert(sql(query).queryExecution.optimizedPlan.toJSON.contains("LogicalRelation"))
      }
    val lookup = sql(s"SELECT id FROM $table WHERE $twoTraces")
    assert(jobsIn(assert(lookup.inputFiles.length == 2)) == 0)
    assert(lookup.queryExecution.toString.contains("RelationV2"))
  }

  test("a rule that runs after Turnout's is obeyed") {
    val session = spark.newSession()
    val query = s"SELECT id FROM delta.`$path` WHERE $twoTraces"
    session.withActive {
      assert(new Ran(session.sql(query)).files == 2)
      session.experimental.extraOptimizations :+= new Rule[LogicalPlan] {
        def apply(plan: LogicalPlan): LogicalPlan = plan.transformAllExpressions {
          case Literal(text, StringType) if text.toString == "t199" => Literal("t000")
        }
      }
      assert(new Ran(session.sql(query)).rows.size == 10)
    }
  }

  test("in either extension order, with Delta's own catalog") {
    assert(path.nonEmpty)
    val session = SparkSession
      .builder()
      .withExtensions(new TurnoutExtension)
      .withExtensions(new DeltaSparkSessionExtension)
      .create()
    val ran = TestSpark
      .withDeltaCatalog(session)
      .withActive(new Ran(session.sql(s"SELECT * FROM delta.`$path` WHERE $twoTraces")))
    assert(ran.files == 2 && ran.rows.size == 20)
  }

  test("switched off, or with nothing to gain, the plan is stock's") {
    val plain = TestSpark.newStockSession()
    def onPlain(query: String) = shape(plain.withActive(new Ran(plain.sql(query))))
    val lookup = s"SELECT * FROM delta.`$path` WHERE $twoTraces"
    assert(shape(stock(run(lookup))) == onPlain(lookup))
    for (query <- Seq(
        s"SELECT sum(ms) FROM delta.`$path` WHERE ms % 2 = 0",
        s"SELECT * FROM delta.`$path` LIMIT 3"))
      assert(shape(run(query)) == onPlain(query))
    assert(!withSettings("spark.turnout.ranges.enabled" -> false)(run(lookup)).adopted)
  }

  test("what depends on tasks is left to Delta, through a proxy too") {
    for (value <- Seq(
        "_metadata.file_block_start",
        "input_file_block_length()",
        "monotonically_increasing_id()",
        "rand(7)"))
      assert(!same(s"SELECT id, $value FROM ${Spans.byTrace} WHERE $twoTraces").adopted, value)
    assert(!same(s"SELECT id, rand(7) FROM ${Spans.proxy} WHERE $twoTraces").adopted)
    assert(!same(
      s"SELECT max(id), input_file_name() FROM (SELECT DISTINCT id FROM ${Spans.byTrace} WHERE $twoTraces) GROUP BY 2").adopted)
    assert(!same(
      s"SELECT id FROM ${Spans.byTrace} TABLESAMPLE (50 PERCENT) REPEATABLE (1) WHERE $twoTraces").adopted)
    assert(
      reasons(s"SELECT _metadata FROM ${Spans.byTrace} WHERE $twoTraces", "adopt", "declined")
        .contains("metadata"))
  }

  test("the scan knows each row's file and position") {
    layOut(
      "origins",
      "SELECT id, concat('a b%', id % 2) AS p FROM range(900)",
      "id",
      300,
      "PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true)")
    sql("DELETE FROM origins WHERE id % 7 = 0")
    val fields = Seq("file_path", "file_name", "file_size", "file_modification_time", "row_index")
    withSettings("spark.sql.parquet.columnarReaderBatchSize" -> 64) {
      for (value <- Seq("input_file_name()", fields.map("_metadata." + _).mkString(", "));
        filter <- Seq("id IN (3, 7, 500, 899)", "id > 150"))
        assert(same(s"SELECT id, $value FROM origins WHERE $filter").adopted, value)
    }
    assert(same("SELECT count(*) FROM origins WHERE id > 5 AND _metadata.row_index < 9").adopted)
  }

  test("the sources of INSERT, CTAS and MERGE are adopted") {
    var lines = Vector.empty[String]
    val listener = new QueryExecutionListener {
      override def onSuccess(name: String, execution: QueryExecution, nanos: Long): Unit =
        Scans.lines(execution.executedPlan).forEach(lines :+= _)
      override def onFailure(name: String, execution: QueryExecution, failure: Exception): Unit = ()
    }
    spark.listenerManager.register(listener)
    val source = s"SELECT * FROM ${Spans.byTrace} WHERE $twoTraces"
    val statements = Seq(
      s"CREATE TABLE copy USING delta AS $source",
      s"INSERT INTO copy $source",
      s"MERGE INTO copy c USING ($source) s ON c.id = s.id WHEN MATCHED THEN UPDATE SET ms = -1"
    )
    for (statement <- statements) {
      lines = Vector.empty
      sql(statement)
      TestAccess.drainEvents(spark)
      assert(lines.contains("DeltaScan: version=0, files=2/10"), statement)
    }
    spark.listenerManager.unregister(listener)
    assert(run("SELECT count(*), max(ms) FROM copy").rows == Seq("40 | -1"))
  }

  test("a write that reads its own table, even through a proxy, is no blind append") {
    sql(
      "CREATE TABLE own USING delta AS SELECT 1 AS k",
      "CREATE TABLE own_proxy USING proxy OPTIONS (targets = 'own')")
    for (source <- Seq("own", "own_proxy")) {
      sql(s"INSERT INTO own SELECT k + 1 FROM $source WHERE k = 1")
      assert(
        DeltaLog
          .forTable(spark, TableIdentifier("own"))
          .history
          .getHistory(Some(1))
          .head
          .isBlindAppend
          .contains(false),
        source)
    }
  }

  test("dynamic partition pruning survives") {
    layOut("facts", "SELECT id, int(id % 5) AS p FROM range(100)", "id", 100, "PARTITIONED BY (p)")
    sql("CREATE TABLE facts_proxy USING proxy OPTIONS (targets = 'facts')")
    withSettings("spark.turnout.delimiter.enabled" -> false) {
      withAndWithoutAqe {
        for (facts <- Seq("facts", "facts_proxy")) {
          val ran = same(
            s"SELECT f.id FROM $facts f JOIN ${Spans.alerts} a ON f.p = a.n WHERE a.trace_id = 't150' AND f.id > 3")
          assert(ran.lines.exists(_.contains("files=1/5")), ran.plan)
        }
      }
    }
  }

  test("Spark's Bloom filter survives") {
    withSettings("spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold" -> 1) {
      val ran = withoutBroadcast(same(
        s"SELECT s.id FROM ${Spans.byTime} s JOIN ${Spans.alerts} a ON s.ms = a.n WHERE a.chat_id = 'c01' AND s.id > 5"))
      assert(ran.adopted && ran.plan.toString.contains("might_contain"))
    }
  }

  test("a count needs no job, and a subquery keeps its nested pruning") {
    assert(same(s"SELECT count(*) FROM ${Spans.byTrace}").rows == Seq("2000"))
    assert(jobsIn(run(s"SELECT count(*) FROM ${Spans.byTrace}")) == 0)
    layOut("nested", "SELECT id, named_struct('a', id, 'b', id) AS s FROM range(100)", "id", 10)
    val ran =
      same(s"SELECT n FROM ${Spans.alerts} a WHERE EXISTS (SELECT 1 FROM nested WHERE s.a = a.n)")
    assert(ran.lines.exists(_.contains("files=1/10")) && !ran.plan.toString.contains("b:bigint"))
  }

  test("scalar subqueries under one filter share a scan, as on stock") {
    def total(call: String, where: String = "ms > 100") =
      s"(SELECT $call FROM ${Spans.byTime} WHERE $where AND id < 400)"
    assert(same(s"SELECT ${total("avg(n)")}, ${total("sum(id)")}").files == 2)
    assert(same(s"SELECT ${total("avg(n)")}, ${total("sum(id)", "ms > 200")}").files == 4)
    assert(same(
      s"SELECT * FROM ${Spans.byTime} WHERE id BETWEEN ${total("min(id)")} AND ${total("max(id)")}").files == 4)
  }
}
