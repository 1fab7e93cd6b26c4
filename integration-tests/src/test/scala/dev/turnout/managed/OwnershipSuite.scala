package dev.turnout.managed

import java.nio.file.Files

import dev.turnout.support.{Logs, TestSpark}

/** Each way in which Turnout writes or deletes, aimed at something that is not its own. */
class OwnershipSuite extends ManagedSuite {
  private def statement(procedure: String, proxy: String, more: String = "") =
    s"CALL turnout.$procedure(table => '$proxy'$more)"

  private def drop(proxy: String) =
    statement("remove_layout", proxy, s", name => '${proxy}_by_c', drop_data => true")

  private def add(name: String, more: String = "") =
    statement("add_layout", kept, s", name => '$name', sorted_by => 'c, k'$more")

  private lazy val kept: String = {
    managed("kept")
    "kept"
  }

  private def checkLeftAlone(proxy: String, found: String) = {
    val before = Logs.filesIn(folderOf(s"${proxy}_by_c"), "")
    for (call <- Seq(
        statement("sync", proxy, ", rebuild => true"),
        statement("sync", proxy),
        statement("recluster", proxy),
        statement("vacuum", proxy),
        drop(proxy)))
      refusedAs("NOT_OWNED", call, found, "remove_layout")
    sql(s"INSERT INTO $proxy VALUES (1, 'x', 1)")
    assert(problem(proxy).contains(found) && checkRoutes(proxy) == 1)
    assert(Logs.filesIn(folderOf(s"${proxy}_by_c"), "") == before)
  }

  test("a clone that took a follower's name, with its properties and rows, is left alone") {
    managed("a")
    sql("ALTER TABLE a_by_c RENAME TO a_old", "CREATE TABLE a_by_c SHALLOW CLONE a_old")
    checkLeftAlone("a", "no record of following")
    call("remove_layout", "a", "name => 'a_by_c'")
  }

  test("a table that replaced a follower, and so has its id, is left alone") {
    managed("b")
    sql("SELECT 'keep me' AS note").write
      .format("delta")
      .mode("overwrite")
      .option("overwriteSchema", true)
      .save(folderOf("b_by_c").toString)
    checkLeftAlone("b", "replaced")
  }

  test("a follower outlives a table that took its primary's name") {
    managed("c")
    sql("DROP TABLE c_main", s"CREATE TABLE c_main USING delta AS ${rows(0, 2)}")
    refusedAs("NOT_OWNED", statement("sync", "c", ", rebuild => true"))
    assert(run("SELECT * FROM c_by_c").rows.size == 400)
  }

  test("what else lies in a layout's folder survives vacuum and drop_data") {
    managed("d")
    val folder = folderOf("d_by_c")
    sql("DELETE FROM d WHERE k = 3", s"CREATE TABLE delta.`$folder/inner` USING delta AS SELECT 7")
    Files.writeString(folder.resolve("notes.parquet"), "mine")
    refusedAs("LOCATION_IN_USE", statement("vacuum", "d"), "inner")
    sql(drop("d"))
    assert(folder.toFile.list().toSet == Set("inner", "notes.parquet"))
    assert(
      !spark.catalog.tableExists("d_by_c") && run(
        s"SELECT * FROM delta.`$folder/inner`").rows == Seq("7"))
  }

  test("a table that is still read is not deleted") {
    sql(s"CREATE TABLE reader USING proxy OPTIONS (targets = '${kept}_by_c')")
    refusedAs("LOCATION_IN_USE", drop(kept), "proxy reader")
    sql("DROP TABLE reader", s"CREATE TABLE alias USING delta LOCATION '${folderOf("kept_by_c")}'")
    refusedAs("LOCATION_IN_USE", drop(kept), "alias")
    sql("DROP TABLE alias")
    checkCurrent(kept)
  }

  test("a target of an external proxy is deleted only if the default has its rows") {
    for (table <- Seq("e_main", "e_by_c")) sql(s"CREATE TABLE $table USING delta AS SELECT 1 AS k")
    sql(
      "CREATE TABLE e USING proxy OPTIONS (targets = 'e_main, e_by_c')",
      "INSERT INTO e_by_c VALUES (2)")
    refusedAs("TARGETS_DIFFER", drop("e"), "e_by_c has 2 rows")
    val folder = folderOf("e_by_c")
    sql("INSERT INTO e_main VALUES (2)", drop("e"))
    assert(!Files.exists(folder))
  }

  test("a layout is built only where nothing else is") {
    sql(s"CREATE TABLE lookalike LIKE ${kept}_by_c")
    refusedAs("ALREADY_EXISTS", add("lookalike"))
    refusedAs("LOCATION_IN_USE", add("n", s", location => '${folderOf("lookalike")}'"))
    val Seq(clone, files, table) = Seq.fill(3)(TestSpark.newDirectory()): @unchecked
    sql(
      s"CREATE TABLE delta.`$clone` SHALLOW CLONE kept_by_c",
      s"CREATE TABLE delta.`$table` (k INT) USING delta")
    Files.writeString(files.resolve("notes"), "mine")
    val link =
      Files.createSymbolicLink(TestSpark.newDirectory().resolve("link"), folderOf("kept_main"))
    for (place <- Seq(clone, files, table, table.resolve("inner"), link.resolve("inner")))
      refusedAs("LOCATION_IN_USE", add("n", s", location => '$place'"))
    assert(run(s"SELECT * FROM delta.`$clone`").rows.size == 400 && files.toFile.list().length == 1)
  }

  test("a name or a key that is refused leaves nothing behind") {
    val database = folderOf(s"${kept}_main").getParent
    // Other suites write their own databases meanwhile.
    def files = Logs
      .filesIn(database, "") -> database.getParent.toFile.list().filterNot(_.endsWith(".db")).toSet
    val before = files
    for (name <- Seq("`../out`", "../out", "`a b`", "`a-b`", "delta.`relative/path`", "x" * 300))
      refusedAs("INVALID_NAME", add(name))
    refusedAs("NOT_FOUND", add("nowhere.t"))
    refusedAs(
      "INVALID_ARGUMENT",
      add("n").replace("c, k", "c desc"),
      "sorted_by => 'c desc'",
      "DESC")
    refusedAs("INVALID_ARGUMENT", statement("verify", kept, ", predicate => 'k ='  "), "predicate")
    assert(files == before)
  }

  test("a table has one role among managed proxies, and a follower a folder of its own") {
    def create(targets: String) =
      s"CREATE TABLE other USING proxy OPTIONS (targets = '$targets', sync = 'deferred')"
    sql(s"CREATE TABLE twin USING delta AS SELECT * FROM $kept")
    refusedAs("NOT_OWNED", create("kept_by_c"), "follows in proxy kept")
    refusedAs("NOT_OWNED", create("twin, kept_main"), "the primary of proxy kept")
    refusedAs("NOT_OWNED", create("twin, kept_by_c"), "a follower of proxy kept")
    val inside = s"delta.`${folderOf("twin")}/inside`"
    sql(s"CREATE TABLE $inside USING delta AS SELECT * FROM twin")
    refusedAs("LOCATION_IN_USE", create(s"kept_main, $inside"), "twin")
    assert(version("kept") == 0 && sql("DESCRIBE HISTORY twin").count() == 1)
  }

  test("a damaged follower is reported, named in the error, gone round, and rebuilt") {
    managed("g")
    val damages = Seq[java.nio.file.Path => Any](
      Files.delete,
      Files.writeString(_, "cut"),
      file => Files.write(file, new Array[Byte](Files.size(file).toInt)))
    for ((damage, kind) <- damages.zipWithIndex) withClue(s"damage $kind: ") {
      damage(java.nio.file.Path.of(new java.net.URI(spark.table("g_by_c").inputFiles.head)))
      assert(kind == 2 || problem("g").contains("rebuild => true"))
      assert(call("verify", "g").map(_.getAs[Boolean]("matches")) == Seq(true, false))
      refusedAs(
        "LAYOUT_DAMAGED",
        "SELECT * FROM g WITH (target = 'g_by_c')",
        "turnout.sync",
        "rebuild => true")
      assert(problem("g").contains("could not read its file"))
      // An ordinary sync is no repair.
      sql(s"INSERT INTO g VALUES (-1, 'c1', $kind)")
      assert(same("SELECT * FROM g WHERE c = 'c1'").route("target") == Seq("g_main"))
      assert(sync("g", "rebuild => true") == "recopied")
      checkCurrent("g")
    }
    assert(sync("g", "rebuild => true") == "nothing")

    // A lookup runs on the driver, and a file that is put back needs no rebuild.
    val lookup = "SELECT * FROM g WHERE c = 'c1'"
    val files = spark
      .table("g_by_c")
      .inputFiles
      .toSeq
      .map(file => java.nio.file.Path.of(new java.net.URI(file)))
    files.foreach(file => Files.move(file, file.resolveSibling(s"_${file.getFileName}")))
    refusedAs("LAYOUT_DAMAGED", lookup)
    assert(same(lookup).route("target") == Seq("g_main"))
    files.foreach(file => Files.move(file.resolveSibling(s"_${file.getFileName}"), file))
    assert(same(lookup).route("target") == Seq("g_by_c"))
  }
}
