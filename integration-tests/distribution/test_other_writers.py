"""Tables that other programs wrote."""

import os
import unittest

from support import HERE, JARS, SPARK, conf, new_directory, run


class OtherWritersTest(unittest.TestCase):
    def test_answers_equal_stock_on_files_of_delta_rs_polars_pyarrow_and_duckdb(self):
        directory = new_directory()
        job = [HERE / "other_writers_job.py", directory, os.environ.get("TURNOUT_SEED", "1")]
        submit = [SPARK / "bin/spark-submit", "--master", "local[2]", *JARS, *conf()]
        self.assertIn("all checks passed", run(submit + job, directory))
