package dev.turnout.writes

import dev.turnout.differential.{Dice, Field, RandomTables}
import dev.turnout.support.{Explained, TestSpark}

/** Random tables, sources and statements: Turnout must leave what stock Spark does. */
class RandomWritesSuite extends TwinWritesSuite {
  private def settings(dice: Dice): Seq[(String, Any)] = Seq(
    "spark.sql.session.timeZone" -> dice.oneOf("UTC", "America/St_Johns"),
    "spark.sql.ansi.enabled" -> false,
    "spark.sql.adaptive.enabled" -> dice.chance(0.6),
    "spark.sql.autoBroadcastJoinThreshold" -> dice.oneOf(-1, 1 << 20),
    "spark.sql.parquet.columnarReaderBatchSize" -> dice.oneOf(8, 4096),
    "spark.sql.parquet.datetimeRebaseModeInWrite" -> "CORRECTED",
    "spark.turnout.delimiter.maxExactKeys" -> dice.oneOf(2, 50000, 50000)
  )

  private val inDeltasSteps = "spark.turnout.smallWrites.enabled" -> false

  private final class Statements(dice: Dice, laidOut: Field) {
    private def field = if (dice.chance(0.7)) laidOut else dice.pick(Field.all)

    private def predicate(alias: String): String = {
      val own = field
      val call = if (dice.chance(0.3)) dice.pick(own.functions) else "?"
      def on(value: String) = s"(${call.replace("?", s"($value)")})"
      s"${on(s"$alias.${own.name}")} ${dice.oneOf("=", "=", "<", ">=", "<=>")} ${on(own.literal(dice))}"
    }

    private def values(keys: Seq[Field], most: Int): String = Seq
      .fill(1 + dice.below(most))(keys.map(key =>
        if (dice.chance(0.15)) s"CAST(NULL AS ${key.dataType})" else key.literal(dice)))
      .map(_.mkString("(", ", ", ")"))
      .mkString(
        "(SELECT DISTINCT * FROM VALUES ",
        ", ",
        s" AS v(${keys.indices.map("k" + _).mkString(", ")}))")

    def merge(): String = {
      val keys = Seq.fill(dice.oneOf(1, 1, 2))(field).distinct
      val on = keys.zipWithIndex.map { case (key, i) =>
        val call = if (dice.chance(0.25)) dice.pick(key.functions) else "?"
        Seq(s"t.${key.name}", s"s.k$i")
          .map(side => s"(${call.replace("?", side)})")
          .mkString(dice.oneOf(" = ", " = ", " <=> "))
      } ++ Option.when(dice.chance(0.2))(predicate("t"))
      val clauses = Seq(
        dice.oneOf(
          "WHEN MATCHED THEN DELETE",
          "WHEN MATCHED THEN UPDATE SET id = -t.id",
          "WHEN MATCHED AND t.id % 2 = 0 THEN UPDATE SET id = t.id + 1000",
          ""),
        dice.oneOf(s"WHEN NOT MATCHED THEN INSERT (id) VALUES (hash(string(s.k0)))", ""),
        if (dice.chance(0.25))
          s"WHEN NOT MATCHED BY SOURCE AND ${predicate("t")} AND t.id % 3 = 0 THEN ${dice.oneOf("DELETE", "UPDATE SET id = 0")}"
        else ""
      ).mkString(" ")
      s"MERGE INTO <t> t USING ${values(keys, 5)} s ON ${on
          .mkString(" AND ")} ${if (clauses.isBlank) "WHEN MATCHED THEN DELETE" else clauses}"
    }

    def verb(): String = dice.oneOf("DELETE FROM <t> t", "UPDATE <t> t SET id = id + 1")

    def condition(): String = s"${predicate("t")} AND t.id % 4 = ${dice.below(4)}"

    def subquery(): String = {
      val key = field
      val keys = dice.oneOf(
        values(Seq(key), 4),
        s"(SELECT ${key.name} AS k0 FROM <t> WHERE id % 50 = ${dice.below(50)})")
      val test = dice.oneOf(
        s"t.${key.name} ${dice.oneOf("", "NOT")} IN (SELECT k0 FROM $keys)",
        s"${dice.oneOf("", "NOT")} EXISTS (SELECT 1 FROM $keys s WHERE s.k0 = t.${key.name})",
        s"(SELECT count(*) FROM $keys s WHERE s.k0 = t.${key.name}) = 1",
        s"t.${key.name} = (SELECT max(k0) FROM $keys)"
      )
      s"(($test) ${dice.oneOf("", "", s"OR ${predicate("t")}")}) AND t.id % 4 = ${dice.below(4)}"
    }
  }

  for (seed <- TestSpark.seed until TestSpark.seed + TestSpark.campaign;
    vectors <- Seq(true, false))
    test(s"${if (vectors) "deletion vectors" else "copy-on-write"}, seed $seed") {
      val dice = new Dice(seed * 2 + (if (vectors) 1 else 0))
      val (table, key) = (s"w${seed}_$vectors", dice.pick(Field.exact))
      withSettings("parquet.page.row.count.limit" -> 7, "parquet.page.size.row.check.min" -> 7) {
        layOut(
          table,
          RandomTables.rows(dice),
          key.name,
          45,
          s"""${dice.oneOf(
              "",
              "PARTITIONED BY (b)")} TBLPROPERTIES (delta.enableDeletionVectors = $vectors,
            |delta.columnMapping.mode = '${dice.oneOf("none", "name")}')""".stripMargin
        )
      }
      sql(s"ALTER TABLE $table SET TBLPROPERTIES (delta.enableChangeDataFeed = true)")
      if (dice.chance(0.5))
        sql(s"CREATE INDEX i ON $table (${key.name}) OPTIONS (upkeep = 'manual')")
      val (own, other) = (copyOf(folderOf(table)), copyOf(folderOf(table)))
      val statements = new Statements(dice, key)
      val steps = for (i <- 0 until 4) yield withSettings(settings(dice) :+ inDeltasSteps: _*) {
        val statement =
          if (i == 3) s"${statements.verb()} WHERE ${statements.condition()}"
          else statements.merge()
        val said = new Explained(spark, statement.replace("<t>", name(own))).lines
        val step = onBoth(own, other, statement)
        val fired = said.exists(line => line.step == "writes" && line.outcome == "fired")
        // Only for a DELETE or UPDATE does explain show the target's scan, which needs a file.
        val scans =
          said.exists(line => line.outcome == "chosen" && !line.reason.contains("files=0/"))
        assert(i < 3 || step.files.nonEmpty || !scans, (statement, said))
        assert(i < 3 || step.files.isEmpty || fired, (statement, said))
        step
      }
      val narrowed = steps.count(_.files.nonEmpty)
      info(s"$narrowed of 4 statements were narrowed")
      // Another seed may draw only statements that give no keys.
      assert(narrowed >= 2 || seed != 1)

      // Outside UTC, Delta checks a checksum's list of files against the state.
      val unlisted = "spark.databricks.delta.allFilesInCrc.enabled" -> false
      val small = for (i <- 0 until 2) yield withSettings(settings(dice) :+ unlisted: _*) {
        val statement =
          if (i == 0) statements.merge()
          else s"${statements.verb()} WHERE ${statements.condition()}"
        sameCommit(own, statement)._2
      }
      info(s"${small.count(identity)} of 2 statements were small")
      assert(small.contains(true) || seed != 1)

      // Stock refuses these, so the rows to change are those that a SELECT gives there.
      for (_ <- 0 until 2) withSettings(settings(dice): _*) {
        val (verb, where) = (statements.verb(), statements.subquery())
        def select(query: String) = twin.run(query.replace("<t>", name(own))).rows
        val chosen = select(s"SELECT * FROM <t> t WHERE $where")
        val changed =
          if (verb.startsWith("DELETE")) Nil
          else select(s"SELECT id + 1, * EXCEPT (id) FROM <t> t WHERE $where")
        val expected = (rowsOf(own).diff(chosen) ++ changed).sorted
        withClue(s"\n$verb WHERE $where\n") {
          assert(
            run(s"$verb WHERE $where".replace("<t>", name(own))).rows == Seq(chosen.size.toString))
          assert(rowsOf(own) == expected)
        }
      }
    }
}
