"""Tables that another engine wrote."""

import os
import unittest

from support import HERE, JARS, SPARK, conf, new_directory, run


class DeltaRsTest(unittest.TestCase):
    def test_answers_equal_stock_on_tables_that_delta_rs_writes(self):
        directory = new_directory()
        job = [HERE / "delta_rs_job.py", directory, os.environ.get("TURNOUT_SEED", "1")]
        submit = [SPARK / "bin/spark-submit", "--master", "local[2]", *JARS, *conf()]
        self.assertIn("all checks passed", run(submit + job, directory))
