package dev.turnout.index

import org.apache.commons.io.FileUtils

import dev.turnout.support.{Logs, TestSpark}

/** Opens indexes as they were first stored. Later releases add fixtures, and change none. */
class StoredIndexSuite extends IndexedSuite {
  test("format 2: definitions, runs and erased rows are understood") {
    val copy = TestSpark.newDirectory()
    FileUtils.copyDirectory(
      TestSpark.root.resolve("integration-tests/fixtures/format-2").toFile,
      copy.toFile)
    val old = s"delta.`$copy`"
    for ((query, index, rows) <- Seq(
        (s"SELECT id FROM $old WHERE lower(email) = 'u4'", "by_email fetch", Seq("4")),
        (s"SELECT id FROM $old WHERE user = 1", "by_user covering", Seq("1", "4")),
        (
          s"SELECT id FROM $old VERSION AS OF 0 WHERE user = 1",
          "by_user covering",
          Seq("1", "4", "7"))
      )) {
      val ran = same(query)
      assert(ran.rows == rows && access(ran) == Seq(index), query)
    }
    assert(call("maintain", old).map(_.getString(2)) == Seq("moved", "moved"))
    assert(Logs.filesIn(copy.resolve("_turnout"), ".parquet").isEmpty)
    assert(access(same(s"SELECT id FROM $old WHERE user = 1")) == Seq("by_user covering"))
  }
}
