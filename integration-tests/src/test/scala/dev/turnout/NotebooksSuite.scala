package dev.turnout

import java.io.{ByteArrayOutputStream, PrintStream}
import java.nio.file.Files

import dev.turnout.catalyst.Script
import dev.turnout.notebooks.ScriptRunner
import dev.turnout.support.{TestSpark, TurnoutSuite}

class NotebooksSuite extends TurnoutSuite {

  /**
   * Runs a script in a session of its own, and returns whether it succeeded and what it printed.
   */
  private def output(script: String): (Boolean, String) = {
    val session = TestSpark.base.newSession()
    session.conf.unset("spark.turnout.costGates.enabled")
    val bytes = new ByteArrayOutputStream
    val out = new PrintStream(bytes)
    (
      session.withActive(
        new ScriptRunner(session, out, out).run("script.sql", Script.parse(script))),
      bytes.toString)
  }

  private val shown = Seq(
    "routing" -> Seq(
      "reason=lowest_cost",
      "reason=fallback_or_predicate",
      "reason=forced",
      "ranges.split_or"),
    "ranges" -> Seq(
      "Ranges: start_time in",
      "Reads: first 10 rows",
      "only what statistics cannot answer"),
    "subqueries" -> Seq("mode=best_effort", "mode=required", "a full join keeps every row"),
    "aggregation" -> Seq(
      "Aligned: keys=[trace_id]",
      "aligned.fixed_keys",
      "no layout brings its rows together"),
    "writes" -> Seq("by the source's keys", "update_postimage", "IN (list"),
    "search" -> Seq("name=words", "message has {reset}", "name=by_path"),
    "managed" -> Seq(
      "Tail: ",
      "reason=only_current_target",
      "sorted_by=[chat_id, start_time]",
      "patched")
  )

  for ((name, fragments) <- shown) test(s"the notebook on $name shows what it says") {
    val (succeeded, text) = output(Files.readString(TestSpark.root.resolve(s"notebooks/$name.sql")))
    assert(succeeded, text)
    fragments.foreach(fragment => assert(text.contains(fragment), s"$fragment in\n$text"))
  }

  test("a script ends with its marked queries' times, and wraps what is too wide") {
    val (succeeded, text) =
      output("select /* Compare: one */ 1; SELECT 1, concat(repeat('word ', 60), 'last')")
    assert(
      succeeded && text.contains("word last") && text.trim.matches(
        "(?s).*\\| one .*x +\\| yes +\\|"),
      text)
  }

  test("a failure names the statement and its line, and stops the script") {
    val (succeeded, text) = output("SELECT 1;\n\nSELECT nope;\nSELECT 'later';")
    assert(
      !succeeded && text.contains("script.sql:3: this statement failed") && text.contains(
        "`nope` cannot be resolved") && !text.contains("later"))
  }
}
