"""OpenLineage's listener, with Turnout and without."""

import json
import unittest

from support import DELTA_JARS, HERE, JARS, SETTINGS, SPARK, STOCK, conf, libraries, long_form, new_directory, run


def dataset(reported):
    facets = reported.get("facets", {})
    kept = ["schema", "symlinks", "version", "storage", "catalog", "columnLineage"]
    return {"name": reported["name"]} | {name: facets[name] for name in kept if name in facets}


def unordered(value):
    """Lineage's lists are sets, which come in the order of Spark's ids for the columns."""
    if isinstance(value, dict):
        return {key: unordered(own) for key, own in sorted(value.items()) if not key.startswith("_")}
    return sorted(map(unordered, value), key=str) if isinstance(value, list) else value


class LineageTest(unittest.TestCase):
    maxDiff = None

    def lineage(self, listener, options):
        """The inputs and outputs of each statement that wrote to a place named out_*."""
        directory = new_directory()
        settings = {
            "spark.sql.catalogImplementation": "in-memory",
            # Beside Delta, the listener drops the events of adaptive plans.
            "spark.sql.adaptive.enabled": "false",
            "spark.extraListeners": "io.openlineage.spark.agent.OpenLineageSparkListener",
            "spark.openlineage.transport.type": "file",
            "spark.openlineage.transport.location": directory / "events",
        }
        submit = [SPARK / "bin/spark-submit", "--master", "local[2]", "--driver-class-path", listener]
        run(submit + options + conf(settings) + [HERE / "lineage_job.py"], directory)
        text = (directory / "events").read_text().replace(str(directory), "").replace(directory.name, "")
        written = {}
        for event in map(json.loads, text.splitlines()):
            # The listener skips the start of a statement that has ended by the time it gets there.
            if event["inputs"] and event["eventType"] == "COMPLETE":
                for output in event["outputs"]:
                    if "/out_" in output["name"]:
                        own = {"inputs": list(map(dataset, event["inputs"])), "output": dataset(output)}
                        written[output["name"], event["job"]["name"]] = unordered(own)
        return written

    @long_form
    def test_inputs_and_column_lineage_equal_stocks(self):
        [listener] = libraries("io.openlineage:openlineage-spark_2.13:1.53.0")
        stock = self.lineage(listener, ["--jars", ",".join(DELTA_JARS), *conf(SETTINGS | STOCK)])
        traced = {name for (name, _), own in stock.items() if "columnLineage" in own["output"]}
        self.assertGreaterEqual(len(traced), 9, traced)
        turnout = self.lineage(listener, JARS + conf())
        self.assertEqual(set(turnout), set(stock))
        for name in stock:
            with self.subTest(written=name):
                self.assertEqual(turnout[name], stock[name])
