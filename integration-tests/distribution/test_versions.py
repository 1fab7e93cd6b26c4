"""The jars for the other Sparks."""

import os
import unittest

from support import DELTA_JARS, HERE, ROOT, SETTINGS, SPARK, built_jar, conf, long_form, maven, new_directory, run

OUTPUT = {"4.0": "target/spark-4.0", "4.1": "target", "4.2": "target/spark-4.2"}

STORE = """
CREATE TABLE main_{n} USING delta AS SELECT id, concat('K', id) AS k, 9 - id AS c FROM range(0, 9, 1, 1);
CREATE INDEX by_k ON main_{n} (k) OPTIONS (include = 'id');
CALL turnout.add_index(table => 'main_{n}', name => 'by_lower', keys => 'lower(k)');
CREATE TABLE p_{n} USING proxy OPTIONS (targets = 'main_{n}', sync = 'immediate');
CALL turnout.add_layout(table => 'p_{n}', name => 'by_c_{n}', sorted_by => 'c');
"""
READ = """
SELECT concat('found ', id) FROM main_{n} WHERE k = 'K3';
SELECT concat('found ', id) FROM main_{n} WHERE lower(k) = 'k3';
SELECT concat('found ', id) FROM p_{n} WITH (target = 'by_c_{n}') WHERE c = 6;
"""


class VersionsTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        for line in ["4.0", "4.2"]:
            maven(f"-Pspark-{line}", "--projects", "notebooks", "--also-make", "-Dunchecked", "-Dmaven.test.skip", "package")

    @long_form
    def test_what_one_stores_opens_on_the_others(self):
        directory = new_directory()

        def turnout(line, script):
            (directory / "script.sql").write_text(script)
            output = ROOT / "notebooks" / OUTPUT[line]
            path = os.pathsep.join([str(output / "classes"), (output / "classpath.txt").read_text()])
            java = ["java", f"@{ROOT}/bin/spark-jvm.options", "-Dspark.turnout.costGates.enabled=false", "-cp", path]
            return run(java + ["dev.turnout.notebooks.Main", "--warehouse", "tables", "script.sql"], directory)

        # What Spark 4.1 stored is in the suites' fixtures.
        for line, reads, stores in [("4.0", [], [40]), ("4.2", [40], [42]), ("4.0", [42], []), ("4.1", [40, 42], [])]:
            printed = turnout(line, "".join([READ.format(n=n) for n in reads] + [STORE.format(n=n) for n in stores]))
            for sign, count in [("| found 3", 3), ("by_k, access=covering", 1), ("by_lower, access=", 1)]:
                self.assertEqual(printed.count(sign), count * len(reads), f"{sign} on {line}: {printed}")

    def test_the_wrong_jar_leaves_tables_to_stock_and_names_the_right_one(self):
        for line in ["4.0", "4.2"]:
            jars = ",".join([str(built_jar(OUTPUT[line])), *DELTA_JARS])
            settings = conf(SETTINGS | {"spark.sql.catalogImplementation": "in-memory"})
            submit = [SPARK / "bin/spark-submit", "--master", "local", "--jars", jars, *settings]
            run(submit + [HERE / "wrong_jar_job.py", ROOT / "integration-tests/fixtures/format-3"], new_directory())
