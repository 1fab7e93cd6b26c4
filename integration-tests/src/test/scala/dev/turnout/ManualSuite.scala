package dev.turnout

import java.nio.file.Files

import scala.jdk.CollectionConverters._

import dev.turnout.catalyst.Script
import dev.turnout.support.{TestSpark, TurnoutSuite}

/**
 * Runs the example that opens each page, on the sample tables and with the costs that users get.
 */
class ManualSuite extends TurnoutSuite {
  private def read(file: String) = Files.readString(TestSpark.root.resolve(file))

  private def statements(script: String) =
    Script.parse(script).asScala.map(_.text).toSeq

  private val pages = "README.md" +:
    Seq("ranges", "delimiter", "aligned", "indexes", "pages", "search", "summaries", "writes")
      .map(name => s"docs/$name.md")

  if (TestSpark.isLong) for (page <- pages) test(s"the first example in $page runs as shown") {
    val opening = "(?s)```sql\n(.*?)```(.*?)\n## ".r.findFirstMatchIn(read(page)).get
    val shown = "\\b(DeltaScan|Index|Ranges|Reads|Delimiter|Aligned|Summary): .*".r
      .findAllIn(opening.group(2))
      .toSeq
    sql("CREATE DATABASE manual", "USE manual")
    try
      gated {
        sql(statements(read("notebooks/sample.sql")): _*)
        val ran = statements(opening.group(1)).map { statement =>
          if (statement.startsWith("SELECT")) same(statement) else run(statement)
        }
        assert(shown.diff(ran.last.lines).isEmpty, ran.last.plan)
      }
    finally sql("DROP DATABASE manual CASCADE"): Unit
  }
}
