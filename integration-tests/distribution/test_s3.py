"""Object storage: SeaweedFS on loopback, through S3A."""

import os
import unittest

from object_store import s3a_jars, seaweed
from support import HERE, JARS, SPARK, TIMED, conf, new_directory, run


class S3Test(unittest.TestCase):
    def test_proxies_indexes_and_writes_under_delays_and_faults(self):
        # With a size, it times stock and Turnout.
        rows = os.environ.get("TURNOUT_S3_ROWS")
        submit = [SPARK / "bin/spark-submit", "--master", "local[2]", *JARS, *conf()]
        submit += ["--driver-class-path", os.pathsep.join(s3a_jars())]
        submit += TIMED if rows else []
        with seaweed(keys=["bucket", "first", "second"]) as port:
            job = [HERE / "s3_job.py", str(port), rows or "32000", "11" if rows else "0"]
            printed = run(submit + job, new_directory())
        print(printed)
        self.assertIn("all checks passed", printed)
