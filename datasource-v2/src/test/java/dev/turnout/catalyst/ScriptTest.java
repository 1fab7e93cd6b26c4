package dev.turnout.catalyst;

import static org.junit.jupiter.api.Assertions.*;

import java.util.List;
import org.junit.jupiter.api.Test;

class ScriptTest {
  private static List<String> parts(String source) {
    return Script.parse(source).stream()
        .map(part -> part.line() + " " + part.kind() + " " + part.text())
        .toList();
  }

  @Test
  void semicolonsInStringsNamesAndCommentsEndNothing() {
    assertEquals(
        List.of("1 STATEMENT SELECT ';\uD83D\uDE00' /* ; */, `a;b`", "3 STATEMENT select 2"),
        parts("SELECT ';\uD83D\uDE00' /* ; */, `a;b`;;\n-- it's; over\nselect 2"));
  }

  @Test
  void aCompoundStatementIsOne() {
    String block = "BEGIN IF true THEN SELECT CASE WHEN true THEN 1 END; END IF; END";
    assertEquals(
        List.of("1 STATEMENT " + block, "1 STATEMENT SELECT 2"), parts(block + "; SELECT 2;"));
  }

  @Test
  void aNotebookIsReadHoweverItWasSaved() {
    String notebook =
        """
        -- Databricks notebook source
        -- MAGIC %md Hello

        -- COMMAND ----------
        SELECT 1
        -- COMMAND ----------
        -- MAGIC %python
        -- MAGIC print(1)
        """;
    List<String> expected = List.of("2 PROSE Hello", "5 STATEMENT SELECT 1", "7 FOREIGN %python");
    assertEquals(expected, parts(notebook));
    assertEquals(expected, parts("\uFEFF" + notebook.replace("\n", "\r\n")));
  }
}
