package dev.turnout.differential

/** Makes queries that have exactly one right answer, mostly about the tables' keys. */
final class RandomQueries(dice: Dice, tables: Seq[Layout]) {
  private def keyOf(table: Layout, among: Seq[Field] = Field.all): Field = {
    val keys = table.keys.filter(among.contains)
    dice.pick(if (keys.nonEmpty && dice.chance(0.8)) keys else among)
  }

  def predicate(table: Layout, alias: String = "", depth: Int = 2): String =
    if (depth == 0 || dice.chance(0.5)) comparison(keyOf(table), alias)
    else {
      def operand = predicate(table, alias, depth - 1)
      dice.oneOf(
        () => s"($operand AND $operand)",
        () => s"($operand OR $operand)",
        () => s"(NOT $operand)")()
    }

  private def comparison(field: Field, alias: String): String = {
    val function = if (dice.chance(0.4)) dice.pick(field.functions) else "?"
    val operand = "(" + function.replace("?", alias + field.name) + ")"
    def value =
      if (dice.chance(0.03)) "NULL" else "(" + function.replace("?", field.literal(dice)) + ")"
    "(" + (dice.below(10) match {
      case 0 => s"$operand IS ${dice.oneOf("", "NOT ")}NULL"
      case 1 => s"$operand BETWEEN $value AND $value"
      case 2 | 3 =>
        s"$operand ${dice.oneOf("", "", "NOT ")}IN (${Seq.fill(dice.oneOf(2, 3, 25))(value).mkString(", ")})"
      case 4 if field.name == "s" =>
        s"$operand LIKE '${dice.oneOf("a%", "ab_", "c\\\\%%", "xxx%b", "%b", "é%")}'"
      case _ => s"$operand ${dice.oneOf("=", "=", "<=>", "<", "<=", ">", ">=", "<>")} $value"
    }) + ")"
  }

  private def maybeWhere(table: Layout, probability: Double) =
    if (dice.chance(probability)) "WHERE " + predicate(table) else ""

  def range(): String = {
    val table = dice.pick(tables)
    val key = keyOf(table, Field.exact).name
    dice.below(7) match {
      case 5 | 6 =>
        val field = keyOf(table, Field.exact)
        val group = dice.pick("?" +: field.functions).replace("?", field.name)
        s"SELECT $group, count(*), ${dice.oneOf("count", "min", "max")}($key) FROM ${table.name} ${maybeWhere(table, 0.4)} GROUP BY 1"
      case 0 =>
        s"SELECT count(*), ${dice.pick(
            Seq("count", "min", "max"))}($key) FROM ${table.name} ${maybeWhere(table, 0.7)}"
      case 1 =>
        val order = s"$key ${dice.oneOf("ASC", "DESC")} NULLS ${dice.oneOf("FIRST", "LAST")}"
        s"SELECT id, $key FROM ${table.name} ${maybeWhere(table, 0.5)} ORDER BY $order, id LIMIT ${dice
            .oneOf(1, 10, 70)}"
      case _ =>
        s"SELECT ${dice.oneOf("*", "id", "id, st.z")} FROM ${table.name} WHERE ${predicate(table)}"
    }
  }

  /** The inner table in a form through which keys can or cannot pass. It has `k` and `id`. */
  private def through(table: Layout, key: String): String = {
    val rows = s"SELECT $key AS k, id FROM ${table.name} ${maybeWhere(table, 0.3)}"
    "(" + (dice.below(9) match {
      case 0 => s"SELECT k, max(id) AS id FROM ($rows) GROUP BY k"
      case 1 =>
        s"SELECT k, rank() OVER (PARTITION BY ${dice.oneOf("k", "id % 3")} ORDER BY id) AS id FROM ($rows)"
      case 2 => s"$rows UNION ALL SELECT $key, -id FROM ${dice.pick(tables).name}"
      case 3 =>
        val few = s"SELECT * FROM ($rows) WHERE id % 40 = 1"
        s"SELECT ${dice.oneOf("x", "y")}.k, x.id FROM ($rows) x ${dice.oneOf("", "LEFT", "FULL")} JOIN ($few) y ON x.k = y.k"
      case 4 => s"$rows ORDER BY id LIMIT 100"
      case _ => rows
    }) + ")"
  }

  def subquery(): String = {
    val (outerTable, innerTable) = (dice.pick(tables), dice.pick(tables))
    val key = keyOf(innerTable, Field.exact).name
    val outerKey = if (key == "i" && dice.chance(0.5)) "l" else key
    val few =
      s"SELECT $outerKey AS k, id FROM ${outerTable.name} WHERE id % ${dice.oneOf(37, 97, 500)} = ${dice
          .below(30)}"
    val outer = dice.below(10) match {
      case 0 | 1 => s"($few ORDER BY id LIMIT 3)"
      case 2 | 3 =>
        // The window keeps the whole from being copied, so a part must give the keys.
        val ranked =
          s"SELECT $outerKey AS k, rank() OVER (ORDER BY id) AS id FROM ${outerTable.name}"
        val kind = dice.oneOf("", "", "LEFT", "RIGHT", "FULL")
        s"(SELECT ${dice.oneOf("x", "y")}.k, y.id FROM ($few) x $kind JOIN ($ranked) y ON x.k ${dice
            .oneOf("=", "<=>")} y.k WHERE y.id IS NULL OR y.id % 5 = 0)"
      case _ => s"($few)"
    }
    val inner = through(innerTable, key)
    val function = dice.pick(Field.exact.find(_.name == key).get.functions)
    val link = dice.below(6) match {
      case 0 => s"(${function.replace("?", "s.k")}) = (${function.replace("?", "a.k")})"
      case 1 => s"s.k ${dice.oneOf(">=", "<", "BETWEEN a.k AND")} a.k"
      case _ => s"s.k ${dice.oneOf("=", "=", "<=>")} a.k"
    }
    val on = link + dice.oneOf("", "", " AND s.id > a.id", " AND s.id % 2 = a.id % 2")
    val not = dice.oneOf("", "NOT")
    dice.below(9) match {
      case 7 =>
        s"SELECT id FROM ${innerTable.name} WHERE $key BETWEEN (SELECT min(k) FROM $outer) AND (SELECT max(k) FROM $outer)"
      case 0 =>
        s"SELECT * FROM $outer a WHERE ${dice.oneOf("", "a.id < 50 OR")} $not EXISTS (SELECT 1 FROM $inner s WHERE $on)"
      case 1 => s"SELECT * FROM $outer a WHERE a.k $not IN (SELECT k FROM $inner s)"
      case 2 => s"SELECT id, (a.k, a.id % 3) $not IN (SELECT k, id % 3 FROM $inner s) FROM $outer a"
      case 3 =>
        s"SELECT id, (SELECT ${dice.oneOf("count(*)", "sum(s.id)")} FROM $inner s WHERE $on) FROM $outer a"
      case 4 =>
        s"SELECT * FROM $outer a, LATERAL (SELECT count(*), max(s.id) FROM $inner s WHERE $on)"
      case 5 =>
        s"SELECT id FROM ${innerTable.name} WHERE $key ${dice.oneOf("=", ">", "<=>")} (SELECT max(k) FROM $outer)"
      case 6 => s"SELECT k FROM $outer ${dice.oneOf("INTERSECT", "EXCEPT")} SELECT k FROM $inner"
      case _ =>
        s"SELECT * FROM $outer a ${dice.oneOf("", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")} JOIN $inner s ON $on"
    }
  }

  def grouping(): String = {
    val table = dice.pick(tables)
    val field = keyOf(table, Field.exact)
    val key = field.name
    def alike = dice.pick(tables.filter(_.keys.contains(field)) :+ dice.pick(tables))
    def side(of: Layout) = s"(SELECT $key AS k, id, i FROM ${of.name} ${maybeWhere(of, 0.3)})"
    val calls = dice
      .some(
        Seq(
          "count(*)",
          "sum(id)",
          "count(DISTINCT i)",
          "sum(DISTINCT id % 5)",
          "sort_array(collect_list(id))",
          "percentile(id, 0.5)",
          "max(string(i))"),
        3)
      .mkString(", ")
    val keys = dice.oneOf("k", "k", "k, i % 2", "k, ROLLUP (i)", "ROLLUP (k)")
    def kind = dice.oneOf("", "", "LEFT", "RIGHT", "FULL")
    dice.below(10) match {
      case 6 =>
        val (function, order) =
          dice.oneOf("row_number" -> "i, id", "rank" -> "i DESC", "dense_rank" -> "i")
        s"SELECT * FROM (SELECT id, $function() OVER (PARTITION BY k ORDER BY $order) AS place FROM ${side(
            table)}) WHERE place <= ${dice.oneOf(1, 3)}"
      case 7 => s"SELECT k, count(i), sum(id), max(string(i)) FROM ${side(table)} GROUP BY k"
      case 0 =>
        s"SELECT $key, $calls FROM ${table.name} WHERE $key = ${field.literal(dice)} AND id > ${dice
            .below(500)} GROUP BY $key"
      case 1 =>
        s"SELECT id, rank() OVER (PARTITION BY k ORDER BY i), sum(id) OVER (PARTITION BY k, i) FROM ${side(table)}"
      case 2 => s"SELECT k, $calls FROM (${side(table)} UNION ALL ${side(alike)}) GROUP BY k"
      case 3 =>
        s"SELECT x.id, y.id FROM ${side(table)} x $kind JOIN ${side(alike)} y ON x.k = y.k AND x.id % 9 = y.id % 9"
      case 4 =>
        s"""SELECT ${dice.oneOf("x", "y", "z")}.k, count(*) FROM ${side(
            table)} x $kind JOIN (SELECT DISTINCT k FROM ${side(alike)}) y ON x.k = y.k
          |$kind JOIN ${side(dice.pick(tables))} z ON z.k = ${dice.oneOf(
            "x",
            "y")}.k AND z.id < 40 GROUP BY 1""".stripMargin
      case 5 =>
        s"SELECT k, sum(n) FROM (SELECT k, count(*) AS n FROM ${side(
            table)} GROUP BY k UNION ALL SELECT k, max(id) FROM ${side(alike)} GROUP BY k) GROUP BY k"
      case _ => s"SELECT k, $calls FROM ${side(table)} GROUP BY $keys"
    }
  }
}
