"""The spark-sql shell, Jupyter and bin/turnout."""

import json
import shutil
import sys
import unittest

from support import (
    DELTA_CATALOG,
    DELTA_JARS,
    IS_LONG,
    JAR,
    JARS,
    PACKAGES,
    ROOT,
    SETTINGS,
    SPARK,
    STOCK,
    conf,
    long_form,
    new_directory,
    run,
)

CREATE = """
CREATE TABLE by_k USING delta AS SELECT id AS k, 9 - id AS c, parse_json('{"a":1}') AS v FROM range(0, 9, 1, 1);
CREATE TABLE p USING proxy OPTIONS (targets = 'by_k', sync = 'immediate');
CALL turnout.add_layout(table => 'p', name => 'by_c', sorted_by => 'c')
"""


def shell(script, directory, options, succeeds=True):
    command = [SPARK / "bin/spark-sql", "--master", "local[2]", *options, "-e", script]
    return run(command, directory, succeeds)


class ShellsTest(unittest.TestCase):
    def test_a_proxy_outlives_the_shell_and_stock_spark_can_drop_it(self):
        directory = new_directory()
        shell(CREATE, directory, PACKAGES + conf())
        again = "INSERT INTO p VALUES (20, 3, NULL); SELECT k, v FROM p WITH (target = 'by_c') WHERE c = 3"
        self.assertEqual(
            sorted(shell(again, directory, JARS + conf()).splitlines()), ["20\tNULL", '6\t{"a":1}']
        )
        left = shell("DROP TABLE p; SHOW TABLES", directory, ["--jars", ",".join(DELTA_JARS), *conf(STOCK)])
        self.assertEqual(left.split(), ["by_c", "by_k"])

    def test_each_mistake_in_the_setup_gets_its_fix(self):
        in_memory = SETTINGS | {"spark.sql.catalogImplementation": "in-memory"}
        mistakes = {
            "Start Spark with --packages io.delta": ["--jars", JAR] + conf(in_memory),
            "Set spark.sql.extensions=io.delta": JARS
            + conf(in_memory | {"spark.sql.extensions": "dev.turnout.TurnoutExtension"}),
            "spark_catalog=dev.turnout.TurnoutCatalog": JARS
            + conf(in_memory | {"spark.sql.catalog.spark_catalog": DELTA_CATALOG}),
        }
        for fix, options in mistakes.items():
            with self.subTest(fix):
                statement = "CREATE TABLE p USING proxy OPTIONS (targets = 't')"
                self.assertIn(fix, shell(statement, new_directory(), options, succeeds=False))

    def test_without_delta_other_tables_work_and_status_says_why(self):
        script = "CREATE TABLE t USING parquet AS SELECT 41 + 1 AS k; SELECT k FROM t; CALL turnout.status()"
        printed = shell(script, new_directory(), ["--jars", JAR] + conf()).splitlines()
        self.assertIn("42", printed)
        self.assertIn("delta\tnone\tNULL\tNULL", printed)
        self.assertTrue(any(line.startswith("core\tNULL\tfalse\tTurnout needs Delta") for line in printed), printed)

    @long_form
    def test_the_jupyter_notebook_draws_its_plots(self):
        notebook = shutil.copy(ROOT / "notebooks/layouts.ipynb", new_directory())
        convert = [sys.executable, "-m", "nbconvert", "--execute", "--to", "notebook", "--stdout"]
        cells = json.loads(run(convert + [notebook], new_directory()))["cells"]
        outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
        self.assertEqual(sum("image/png" in output for output in outputs), 3)

    @long_form
    def test_the_dashboard_is_answered_by_its_summary_beside_a_stream(self):
        convert = [sys.executable, "-m", "nbconvert", "--execute", "--to", "markdown", "--stdout"]
        printed = run(convert + [ROOT / "notebooks/dashboard.ipynb"], new_directory())
        self.assertIn("name=hourly, access=summary", printed)
        self.assertIn("hourly lacks the aggregate max(ms)", printed)

    def test_the_tour_runs_and_keeps_its_tables(self):
        directory = new_directory()
        turnout = [ROOT / "bin/turnout", "--warehouse", "my tables"]
        tour = ROOT / "notebooks/tour.sql"
        printed = run(turnout + [tour], directory)
        self.assertIn("target=spans_by_chat, reason=lowest_cost", printed)
        self.assertEqual(printed.partition("| same rows |")[2].count("| yes "), 4, printed)
        (directory / "first.sql").write_text("SELECT count(*) FROM tour.spans;")
        (directory / "last.sql").write_text("SELECT nope;")
        again = run(turnout + ["first.sql", *[tour] * IS_LONG, "last.sql"], directory, succeeds=False)
        self.assertIn("| 400000 ", again.split("sql> ")[1])
        self.assertIn("last.sql:1: this statement failed", again)
