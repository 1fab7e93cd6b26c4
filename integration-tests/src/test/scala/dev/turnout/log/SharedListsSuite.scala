package dev.turnout.log

import java.nio.file.{Files, Path}
import java.time.ZoneOffset

import scala.collection.mutable
import scala.jdk.CollectionConverters._

import org.apache.spark.sql.delta.DeltaLog

import dev.turnout.delta.DeltaSnapshot
import dev.turnout.differential.Dice
import dev.turnout.files.{FileLists, TableFiles}
import dev.turnout.support.{TestSpark, TurnoutSuite}

/** The file lists of a table of thousands of files, of which only the log exists. */
class SharedListsSuite extends TurnoutSuite {
  private val folder: Path = TestSpark.newDirectory()
  private val sizes = mutable.Map[Int, Int]()

  private def commit(version: Int, added: Map[Int, Int], removed: Seq[Int]): DeltaSnapshot = {
    sizes --= removed
    sizes ++= added
    val actions =
      removed.map(n => s"""{"remove":{"path":"f$n","dataChange":true}}""") ++ added.map {
        case (n, size) =>
          s"""{"add":{"path":"f$n","partitionValues":{"p":"${n / 700}"},"size":$size,"modificationTime":0,"dataChange":true}}"""
      }
    Files.write(folder.resolve(f"_delta_log/$version%020d.json"), actions.asJava)
    val snapshot = new DeltaSnapshot(DeltaLog.forTable(spark, folder.toString).update(), None)
    assert(snapshot.fileCount == sizes.size)
    snapshot
  }

  private def filesOf(table: DeltaSnapshot): TableFiles =
    FileLists.of(table, java.util.Set.of(), ZoneOffset.UTC).get

  private def check(files: TableFiles) = {
    val listed = files.all.stream.toArray.map(file =>
      (files.loggedPath(file), files.bytes(file), files.partitionRow(file).getInt(0)))
    assert(listed.sorted.toSeq == sizes.toSeq.map { case (n, size) =>
      (s"f$n", size.toLong, n / 700)
    }.sorted)
    assert(files.bytes(files.all) == sizes.values.sum && files.tableFiles == sizes.size)
  }

  test("a commit changes only the chunks that it touches, and earlier versions stay at hand") {
    sql(s"CREATE TABLE delta.`$folder` (id INT, p INT) USING delta PARTITIONED BY (p)")
    val dice = new Dice(TestSpark.seed)
    val first = commit(1, (0 until 5000).map(_ -> 1).toMap, Nil)
    var files = filesOf(first)
    for (version <- 2 to 4) {
      val Seq(gone, again) =
        Seq(0, 1).map(odd => dice.pick(sizes.keys.filter(_ % 2 == odd).toSeq)): @unchecked
      val table = commit(version, Map(again -> version, 5000 * version -> 9), Seq(gone))
      val before = files.numbering
      assert(jobsIn { files = filesOf(table) } == 0)
      assert(files.numbering.differencesFrom(before).cardinality <= 3 * 1024)
      check(files)
    }
    assert(jobsIn(assert(filesOf(first).tableFiles == 5000)) == 0)

    val emptied = filesOf(commit(5, Map.empty, sizes.keys.filter(_ % 3 > 0).toSeq))
    check(emptied)
    assert(emptied.all.length == sizes.size)
  }
}
