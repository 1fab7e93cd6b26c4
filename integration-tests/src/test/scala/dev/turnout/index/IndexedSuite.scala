package dev.turnout.index

import java.nio.file.{Files, Path}

import org.apache.spark.sql.Row

import dev.turnout.support.{Logs, Ran, TurnoutSuite}

/** Makes indexed tables and checks them. */
abstract class IndexedSuite extends TurnoutSuite {

  /** A unique `email` and ten rows to a `user`, neither in the order of `id`. */
  protected def events(from: Int, until: Int): String =
    s"""SELECT id, concat('U', md5(string(id))) AS email, IF(id % 97 = 5, NULL, int(id * 7 % 400)) AS user,
      |int(id % 2) AS p, map('k', md5(string(-id))) AS attrs, named_struct('a', id * 31 % 1000) AS s
      |FROM range($from, $until, 1, 1)""".stripMargin

  protected def email(id: Int): String = s"concat('U', md5('$id'))"

  protected def table(name: String, clauses: String = ""): Unit =
    layOut(name, events(0, 4000), "id", 500, clauses)

  protected def call(procedure: String, table: String, arguments: String*): Seq[Row] =
    sql(s"CALL turnout.$procedure(${(s"table => '$table'" +: arguments).mkString(", ")})")
      .collect()
      .toSeq

  protected def state(table: String, index: String): Row =
    call("indexes", table).find(_.getString(0) == index).get

  protected def coverage(table: String, index: String): Double =
    state(table, index).getAs[Double]("coverage")

  protected def access(ran: Ran): Seq[String] =
    ran.lines("Index").map(_.replaceAll("Index: name=(\\w+), access=(\\w+).*", "$1 $2")).sorted

  protected def parts(table: String): Seq[Path] =
    Logs.filesIn(folderOf(table).resolve("_delta_index_turnout"), ".parquet")

  protected def runs(table: String): Set[Path] = parts(table).map(_.getParent).toSet

  /** Runs statements so that a run covers two files, and a part has a few dozen entries. */
  protected def index(table: String, statements: String*): Unit = {
    val largest =
      spark.table(table).inputFiles.map(uri => Files.size(Path.of(new java.net.URI(uri)))).max
    withSettings(
      "spark.turnout.indexes.runBytes" -> 2 * largest,
      "spark.turnout.layout.fileBytes" -> "2k")(sql(statements: _*)): Unit
  }
}
