package dev.turnout.rules

import scala.util.Random

import dev.turnout.support.{Ran, Spans, TestSpark, TurnoutSuite}

/** The functions that test a value against a constant list, as IN does. */
class ListsSuite extends TurnoutSuite {
  private def spellings(operand: String, list: String) = Seq(
    s"array_contains($list, $operand)",
    s"arrays_overlap(array($operand), $list)",
    s"arrays_overlap($list, array($operand))",
    s"exists($list, x -> x = $operand)",
    s"exists($list, x -> $operand = x)",
    s"array_position($list, $operand) > 0",
    s"array_position($list, $operand) <> 0",
    s"1 <= array_position($list, $operand)"
  )

  test("each spelling reads what IN does") {
    val from = s"SELECT id FROM ${Spans.byTrace} WHERE "
    val in = same(from + "trace_id IN ('t003', 't150')")
    val others = Seq(
      "find_in_set(trace_id, 't003,t150') > 0",
      "array_contains(split('t003 t150', ' '), trace_id)",
      "map_contains_key(map('t003', 1, 't150', 2), trace_id)",
      "NOT array_position(array('t003', 't150'), trace_id) = 0"
    )
    for (filter <- spellings("trace_id", "array('t003', NULL, 't150')") ++ others) {
      val ran = run(from + filter)
      assert((ran.rows, ran.files, ran.rowsRead) == ((in.rows, 2, in.rowsRead)), filter)
    }
  }

  test("a parameter is a list, whatever its integer type, and an empty one reads nothing") {
    for (filter <- spellings("id", ":ids")) withClue(filter) {
      // Some Deltas' parsers drop the arguments without this setting.
      def withIds(ids: Array[Int]) =
        withSettings("spark.sql.legacy.parameterSubstitution.constantsOnly" -> true)(
          new Ran(spark.sql(s"SELECT id FROM ${Spans.byTime} WHERE $filter", Map("ids" -> ids))))
      val ran = withIds(Array(7, 1500))
      assert(ran.rows == Seq("1500", "7") && ran.files == 2)
      assert(withIds(Array.empty).files == 0)
    }
  }

  test("what is no list of keys reads every file") {
    for (filter <- Seq(
        "array_contains(array('T003' COLLATE UTF8_LCASE), trace_id COLLATE UTF8_LCASE)",
        "find_in_set(trace_id COLLATE UTF8_LCASE, 'T003') > 0",
        "array_contains(array('t003', chat_id), trace_id)",
        "array_position(array('t003', 't150'), trace_id) = 2",
        "exists(array('t003'), x -> x = greatest(x, trace_id))"
      )) {
      val ran = same(s"SELECT id FROM ${Spans.byTrace} WHERE $filter")
      assert(ran.files == 10 && ran.rows.nonEmpty, filter)
    }
  }

  test("NULLs, NOT, casts and floats give stock's rows") {
    val values = Seq(
      "i" -> Seq("1", "2", "3000000000", "2.5D"),
      "d" -> Seq("0D", "-0D", "double('NaN')", "1D"),
      "m" -> Seq("1.50", "1.51", "2.00"),
      "s" -> Seq("''", "'a'", "'a,b'"))
    layOut(
      "odd",
      """SELECT * FROM VALUES (0, NULL, NULL, NULL, NULL), (1, 1, -0D, 1.50, ''), (2, 1, 0D, 1.51, 'a'),
        |  (3, 2, double('NaN'), 2.00, 'a,b'), (4, 3, 1D, 2.00, 'b'), (5, NULL, 2D, NULL, 'c') t(id, i, d, m, s)""".stripMargin,
      "id",
      2
    )
    val random = new Random(TestSpark.seed)
    def pick[T](among: Seq[T]) = among(random.nextInt(among.size))
    def filter() = {
      val (column, literals) = pick(values)
      val items = literals.head +: Seq.fill(2)(pick("NULL" +: literals))
      val list = s"slice(array(${random.shuffle(items).mkString(", ")}), 1, ${random.nextInt(4)})"
      val more = Seq(s"array_position($list, $column) <=> 0", "find_in_set(s, ',a,b') > 0")
      pick(Seq("", "NOT ")) + pick(spellings(column, list) ++ more)
    }
    for (_ <- 1 to TestSpark.campaign)
      same((1 to 12).map(n => s"SELECT $n, id FROM odd WHERE ${filter()}").mkString(" UNION ALL "))
  }
}
