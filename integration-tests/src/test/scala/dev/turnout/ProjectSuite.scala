package dev.turnout

import java.nio.file.Files

import scala.jdk.CollectionConverters._
import scala.jdk.StreamConverters._

import dev.turnout.procedures.Procedures
import dev.turnout.config.Settings
import dev.turnout.errors.UserError
import dev.turnout.support.TestSpark
import org.apache.spark.sql.connector.catalog.Identifier
import org.scalatest.funsuite.AnyFunSuite

/** Checks the docs against the code, and the code against the architecture. */
class ProjectSuite extends AnyFunSuite {
  private def doc(name: String) = Files.readString(TestSpark.root.resolve(s"docs/$name.md"))

  test("the docs list every setting with its default") {
    val listed = """(?m)^\| `(spark\.turnout\.[\w.]+)` \| `([^`]*)` \|""".r
      .findAllMatchIn(doc("settings"))
      .map(row => row.group(1) -> row.group(2))
      .toMap
    val entries = Settings.entries.asScala
    assert(listed.keySet == entries.map(_.key).toSet)
    for (entry <- entries)
      assert(entry.defaultValue.get == entry.valueConverter(listed(entry.key)), entry.key)
  }

  test("the docs list every procedure with its arguments") {
    val listed = """(?m)^## `turnout\.(\w+)\((.*)\)`""".r
      .findAllMatchIn(doc("procedures"))
      .map(heading => heading.group(1) -> heading.group(2))
    val declared = Procedures.names.asScala.map { name =>
      val parameters =
        new Procedures().loadProcedure(Identifier.of(Array.empty, name)).bind(null).parameters
      name -> parameters
        .map(p => if (p.defaultValue == null) p.name else s"[${p.name}]")
        .mkString(", ")
    }
    assert(listed.toMap == declared.toMap)
  }

  test("the docs list every error class with its SQLSTATE") {
    val listed = """(?m)^\| `(TURNOUT_\w+)` \| (\w{5}) \|""".r
      .findAllMatchIn(doc("errors"))
      .map(row => row.group(1) -> row.group(2))
    assert(listed.toMap == UserError.values.map(error => error.condition -> error.sqlState).toMap)
  }

  test("caches have one owner, and reflection one place") {
    for ((sign, owner) <- Seq("CacheBuilder" -> "Caches", "lang.reflect." -> "Internals"))
      assert(sources.collect {
        case (file, layer, code) if layer != "bench" && code.contains(sign) =>
          file.getFileName.toString
      } == Seq(s"$owner.java"))
  }

  test("only what is proved to be Turnout's is committed to or deleted") {
    def filesWith(pattern: String) = sources.collect {
      case (file, layer, code) if layer != "bench" && pattern.r.findFirstIn(code).nonEmpty =>
        file.getFileName.toString.stripSuffix(".java")
    }.toSet
    assert(
      filesWith("""new TableRewrite\(|TableStorage\([\w.()]*\)\s*\.delete|\.deleteLog\(""") == Set(
        "Owned"))
    assert(filesWith("""files\(\)\s*\.delete\(""") == Set("TableStorage", "TableRewrite"))
    assert(filesWith("deleteOrFail") == Set("TableStorage", "IndexFolder"))
  }

  /** Each package may use only those that the docs list before it. */
  private val layers = """(?m)^\| `([a-z.]+)` \|""".r
    .findAllMatchIn(doc("architecture").split("\\| package \\|").last.split("\n## ").head)
    .map(_.group(1))
    .toSeq ++ Seq("", "notebooks", "bench")

  private lazy val sources = for {
    module <- Seq("datasource-v2", "optimizer-rules", "spark-extension", "notebooks", "benchmarks")
    base = TestSpark.root.resolve(s"$module/src/main/java/dev/turnout")
    file <- Files.walk(base).toScala(Seq) if file.toString.endsWith(".java")
  } yield (file, base.relativize(file.getParent).toString.replace('/', '.'), Files.readString(file))

  test("dependencies point one way") {
    assert(sources.map(_._2).toSet == layers.toSet)
    for ((file, layer, code) <- sources;
      used <- """import dev\.turnout\.((?:[a-z]+\.)*)[A-Z]""".r.findAllMatchIn(code))
      assert(
        layers.take(layers.indexOf(layer) + 1).contains(used.group(1).stripSuffix(".")),
        s"$file: $used")
  }

  test("nobody asks an access path for its class") {
    val asked = "(instanceof|case) (Target|TargetAndTail|IndexFetch|IndexCovering)\\b(?! that)".r
    assert(sources.collect {
      case (file, _, code) if asked.findFirstIn(code).nonEmpty => file
    }.isEmpty)
  }

  test("only the delta packages of the jar touch Delta's internals") {
    val outside = sources.collect {
      case (file, layer, code)
          if !layer.matches(
            "delta.*|bench") && """org\.apache\.spark\.sql\.delta\.\w""".r.unanchored
            .matches(code) =>
        file.getFileName.toString
    }
    assert(outside == Seq("TurnoutCatalog.java"))
  }
}
