"""spark-submit, on a standalone master with two workers."""

import contextlib
import json
import os
import shutil
import unittest

from support import HERE, JARS, ROOT, SETTINGS, SPARK, VERSION, conf, free_port, new_directory, run, server


def daemon(kind, port, *arguments):
    main = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
    ports = ["--host", "127.0.0.1", "--port", str(port), "--webui-port", "0"]
    return server([SPARK / "bin/spark-class", main, *ports, *arguments], port)


class ClusterTest(unittest.TestCase):
    def test_jobs_on_two_executors(self):
        directory = new_directory()
        port = free_port()
        master = f"spark://127.0.0.1:{port}"
        two_executors = SETTINGS | {"spark.scheduler.minRegisteredResourcesRatio": 1, "spark.cores.max": 2}

        def submit(*arguments):
            command = [SPARK / "bin/spark-submit", "--master", master, *JARS, *conf(two_executors)]
            return run(command + list(arguments), directory)

        spans, alerts = directory / "spans", directory / "alerts"
        with contextlib.ExitStack() as cluster:
            cluster.enter_context(daemon("Master", port))
            for _ in range(2):
                resources = ["--cores", "1", "--memory", "1g", "--work-dir", new_directory()]
                cluster.enter_context(daemon("Worker", free_port(), *resources, master))

            self.assertIn("all checks passed", submit(shutil.copy(HERE / "cluster_job.py", directory), directory))

            # Ten million rows make this the check that docs/benchmarks.md reports.
            small = ["--driver-memory", "512m", "--executor-memory", "512m"]
            rows = int(os.environ.get("TURNOUT_CLUSTER_ROWS", 100_000))
            scale = ["--conf", f"spark.turnout.costGates.scale={max(1, 10_000_000 // rows)}"]
            script = shutil.copy(HERE / "small_heaps_job.py", directory)
            printed = submit(*small, *scale, script, directory, str(rows))
            print(printed)
            self.assertIn("all checks passed", printed)

            jar = shutil.copy(ROOT / f"examples/target/turnout-examples-{VERSION}.jar", directory)
            plan = submit("--class", "dev.turnout.examples.TraceReport", jar, spans, directory / "report")
            self.assertIn("Aligned: keys=[trace_id]", plan)
            self.assertEqual(rows_written(directory / "report"), 4000)

            script = shutil.copy(ROOT / "examples/python/alerted_spans.py", directory)
            self.assertIn("Delimiter: ", submit(script, spans, alerts, directory / "alerted"))
            self.assertEqual(rows_written(directory / "alerted"), 30)


def rows_written(table):
    actions = map(json.loads, (table / "_delta_log" / f"{0:020}.json").read_text().splitlines())
    return sum(json.loads(action["add"]["stats"])["numRecords"] for action in actions if "add" in action)
