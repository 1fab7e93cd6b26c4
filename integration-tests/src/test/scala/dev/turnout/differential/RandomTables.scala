package dev.turnout.differential

import dev.turnout.support.TestSpark
import org.apache.spark.sql.classic.SparkSession

/** A table, and the columns by which it is laid out. */
final case class Layout(name: String, keys: Seq[Field])

/** Writes one random set of rows in several random layouts, and a proxy over them. */
final class RandomTables(spark: SparkSession, dice: Dice, prefix: String) {
  private val rows: String = RandomTables.rows(dice)

  private val deleted: Option[String] =
    Option.when(dice.chance(0.7))(s"id % 5 = 0 OR i = ${dice.below(20)}")

  private val managedName = s"${prefix}_managed"

  val layouts: Seq[Layout] = {
    val ofOneType = dice.pick(Field.exact)
    Seq(ofOneType, ofOneType, dice.pick(Field.all), dice.pick(Field.all)).zipWithIndex.map {
      case (key, i) => write(s"${prefix}_$i", key, RandomTables.oddities(i))
    }
  }

  val proxy: Layout = {
    val targets = layouts.tail
    spark.sql(
      s"CREATE TABLE ${prefix}_proxy USING proxy OPTIONS (targets = '${targets.map(_.name).mkString(", ")}')")
    Layout(s"${prefix}_proxy", targets.flatMap(_.keys))
  }

  /** Over the first layout and a sorted copy of it, which may have two runs or a tail. */
  val managed: Layout = Layout(managedName, layouts.head.keys)

  /** Moves or re-indexes the rows of one layout, and changes none. */
  def stir(dice: Dice): Unit = {
    val table = dice.pick(layouts.tail).name
    spark.sql(
      dice.oneOf(
        s"UPDATE $table SET id = id WHERE id = ${dice.below(400)}",
        s"CALL turnout.maintain(table => '$table')")): Unit
  }

  private def write(name: String, key: Field, oddity: RandomTables.Oddity): Layout = {
    val followed = oddity == RandomTables.Followed
    val converted = oddity == RandomTables.Converted
    val partition =
      Option.when(dice.chance(0.3) && !converted)(dice.pick(Field.all.filter(f =>
        Set("p", "b")(f.name))))
    val properties = Seq(
      s"delta.enableDeletionVectors = ${dice.chance(0.7)}",
      s"delta.columnMapping.mode = '${if (converted) "none"
        else dice.oneOf("none", "none", "name", "id")}'",
      s"delta.dataSkippingNumIndexedCols = ${dice.oneOf(32, 32, 32, 5)}"
    )
    val settings = Map(
      "spark.sql.files.maxRecordsPerFile" -> dice.oneOf(30, 45, 150).toString,
      "parquet.writer.version" -> (if (oddity == RandomTables.CannotBeSought) "v2"
                                   else dice.oneOf("v1", "v1", "v2")),
      "parquet.enable.dictionary" -> (dice.chance(
        0.7) && oddity != RandomTables.CannotBeSought).toString,
      "parquet.page.row.count.limit" -> "7",
      "parquet.page.size.row.check.min" -> "7",
      "parquet.block.row.count.limit" -> dice.oneOf(20, 1000).toString,
      "spark.sql.parquet.datetimeRebaseModeInWrite" -> dice.oneOf(
        "CORRECTED",
        "CORRECTED",
        "LEGACY"),
      "spark.sql.parquet.outputTimestampType" -> dice.oneOf("INT96", "TIMESTAMP_MICROS")
    )
    settings.foreach { case (setting, value) => spark.conf.set(setting, value) }
    val late = if (followed) 370 else dice.oneOf(400, 400, 390)
    // Jitter in the order makes neighbouring files overlap.
    val place = s"row_number() OVER (ORDER BY ${key.name}) + id * 7 % ${dice.oneOf(1, 1, 40)}"
    val sorted =
      s"SELECT * EXCEPT (place) FROM (SELECT *, $place AS place FROM ($rows) WHERE id < $late SORT BY place)"
    if (converted) {
      val folder = TestSpark.newDirectory().toString
      for (query <- Seq(sorted, s"$rows WHERE id < 0"))
        spark.sql(query).write.mode("append").parquet(folder)
      Seq(
        s"CONVERT TO DELTA parquet.`$folder` ${dice.oneOf("", "", "NO STATISTICS")}",
        s"CREATE TABLE $name USING delta LOCATION '$folder'",
        s"ALTER TABLE $name SET TBLPROPERTIES (${properties.mkString(", ")})"
      ).foreach(spark.sql)
    } else {
      val partitioning = partition.fold("")(p => s"PARTITIONED BY (${p.name})")
      spark.sql(
        s"CREATE TABLE $name USING delta $partitioning TBLPROPERTIES (${properties.mkString(", ")}) AS $sorted")
    }
    if (followed) {
      spark.sql(
        s"CREATE TABLE $managedName USING proxy OPTIONS (targets = '$name', sync = 'deferred')")
      spark.sql(
        s"CALL turnout.add_layout(table => '$managedName', name => '${name}_sorted', sorted_by => '${key.name}, i')")
    }
    val indexed = Seq.fill(if (dice.chance(0.7)) 2 else 0)(dice.pick(Field.all)).distinct
    for ((field, i) <- indexed.zipWithIndex)
      spark.sql(
        s"CREATE INDEX i$i ON $name (${field.name}${dice.oneOf("", ", id")}) OPTIONS (upkeep = 'manual', include = '${dice
            .oneOf("", "*", "id, i")}')")
    if (late < 400) {
      spark.conf.set("spark.databricks.delta.stats.collect", dice.chance(0.5))
      spark.sql(s"INSERT INTO $name SELECT * FROM ($rows) WHERE id >= $late")
      spark.conf.unset("spark.databricks.delta.stats.collect")
    }
    deleted.foreach(where => spark.sql(s"DELETE FROM $name WHERE $where"))
    if (followed && (deleted.isDefined || dice.chance(0.5)))
      spark.sql(s"CALL turnout.sync(table => '$managedName')")
    settings.keys.foreach(spark.conf.unset)
    Layout(name, key +: (partition.toSeq ++ indexed))
  }
}

object RandomTables {
  sealed trait Oddity
  case object Followed extends Oddity
  case object Plain extends Oddity

  /** From Parquet files, one of which has no rows. */
  case object Converted extends Oddity

  /** Spark's decoder cannot skip values of the DELTA encodings. */
  case object CannotBeSought extends Oddity

  private val oddities = Seq(Followed, Plain, Converted, CannotBeSought)

  /** A query for 400 random rows, with an `id` and every field. */
  def rows(dice: Dice): String = {
    def value(field: Field) = {
      val nulls = dice.oneOf(0, 0, 3, 30)
      val choice = s"pmod(xxhash64(id, ${dice.below(9999)}), ${field.values.size})"
      val options = field.values.map(v => s"CAST($v AS ${field.dataType})").mkString(", ")
      s"IF(pmod(xxhash64(id, ${dice.below(9999)}), 100) < $nulls, NULL, array($options)[$choice])"
    }
    val columns = Field.all.map { field =>
      if (field.name == "st.a")
        s"IF(id % 11 = 0, NULL, named_struct('a', ${value(field)}, 'z', id)) AS st"
      else s"${value(field)} AS ${field.name}"
    }
    s"SELECT id, ${columns.mkString(", ")} FROM range(0, 400, 1, 1)"
  }
}
