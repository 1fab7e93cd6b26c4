"""Other extensions in the same session."""

import os
import unittest

from support import HERE, JARS, SETTINGS, SPARK, TIMED, conf, libraries, new_directory, run


class NeighboursTest(unittest.TestCase):
    def test_beside_iceberg_and_comet(self):
        directory = new_directory()
        jars = libraries(
            "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
            "org.apache.datafusion:comet-spark-spark4.1_2.13:1.2.0",
        )
        iceberg = "org.apache.iceberg.spark"
        settings = SETTINGS | {
            "spark.sql.extensions": f"{SETTINGS['spark.sql.extensions']},{iceberg}.extensions.IcebergSparkSessionExtensions",
            "spark.sql.catalog.ice": f"{iceberg}.SparkCatalog",
            "spark.sql.catalog.ice.type": "hadoop",
            "spark.sql.catalog.ice.warehouse": directory / "iceberg",
            "spark.plugins": "org.apache.spark.CometPlugin",
            "spark.shuffle.manager": "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
            "spark.comet.convert.parquet.enabled": "true",
            "spark.memory.offHeap.enabled": "true",
            "spark.memory.offHeap.size": "2g",
        }
        # With a size, it also times each extension.
        rows = os.environ.get("TURNOUT_COMET_ROWS")
        submit = [SPARK / "bin/spark-submit", "--master", "local[2]", *JARS, *conf(settings)]
        submit += ["--driver-class-path", os.pathsep.join(jars)]
        submit += TIMED if rows else []
        printed = run(submit + [HERE / "neighbours_job.py", rows or "8000", "5" if rows else "0"], directory)
        print(printed)
        self.assertIn("all checks passed", printed)
