"""One index, shared by applications that die and race."""

import os
import signal
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from support import ENVIRONMENT, HERE, JARS, SPARK, conf, long_form, new_directory, run


class IndexesTest(unittest.TestCase):
    @long_form
    def test_a_killed_build_then_two_builders_and_a_reader(self):
        directory = new_directory()

        def job(role):
            submit = [SPARK / "bin/spark-submit", "--master", "local[1]", *JARS, *conf()]
            return submit + [HERE / "index_job.py", role, directory]

        def files(pattern):
            return list(directory.glob(f"table/*_turnout/{pattern}"))

        first = subprocess.Popen(
            job("first"), cwd=directory, env=ENVIRONMENT, stderr=subprocess.DEVNULL, start_new_session=True
        )
        while not files("*.run"):
            self.assertIsNone(first.poll())
            time.sleep(0.01)
        os.killpg(first.pid, signal.SIGKILL)
        first.wait()
        self.assertEqual(len(files("*.building")), 1)

        with ThreadPoolExecutor(3) as pool:
            read, *_ = pool.map(lambda role: run(job(role), directory), ["reader", "second", "third"])
        self.assertIn("all checks passed", read)
