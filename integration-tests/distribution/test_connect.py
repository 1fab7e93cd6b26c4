"""A Spark Connect server, whose tables are on S3 so that a statement can be cancelled at a chosen request."""

import contextlib
import os
import sys
import threading
import time
import unittest

from pyspark.sql import SparkSession

from object_store import s3a_jars, seaweed
from s3_gateway import Gateway
from support import HERE, JARS, SETTINGS, SPARK, TIMED, conf, free_port, new_directory, run, server

ROWS = "SELECT id, md5(string(id)) AS request, id % 100 AS user FROM range(0, 3200, 1, 16)"


@contextlib.contextmanager
def connect(settings, options):
    port = free_port()
    settings = settings | {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    submit = [SPARK / "bin/spark-submit", "--master", "local[2]", *JARS, *conf(settings), *options]
    with server(submit + ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"], port):
        yield f"sc://127.0.0.1:{port}"


@unittest.skipUnless("TURNOUT_CONNECT_ROWS" in os.environ, "set TURNOUT_CONNECT_ROWS")
class ConnectBenchmark(unittest.TestCase):
    def test_a_lookup_beside_a_classic_session(self):
        settings = SETTINGS | {"spark.sql.catalogImplementation": "in-memory", "spark.turnout.costGates.enabled": "true"}
        job = [HERE / "lookup_job.py", os.environ["TURNOUT_CONNECT_ROWS"]]
        submit = [SPARK / "bin/spark-submit", "--master", "local[2]", *JARS, *conf(settings), *TIMED]
        print("| classic", run(submit + job, new_directory()), end="")
        with connect(settings, TIMED) as address:
            print("| Connect", run([sys.executable, *job, address], new_directory()), end="")


class ConnectTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.gateway = cls.enterClassContext(Gateway(cls.enterClassContext(seaweed(keys=["bucket"]))))
        s3a = {
            "endpoint": f"http://127.0.0.1:{cls.gateway.server_port}",
            "endpoint.region": "us-east-1",
            "path.style.access": "true",
            "access.key": "bucket",
            "secret.key": "made-up-bucket",
        }
        settings = SETTINGS | {f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()}
        settings |= {
            "spark.sql.catalogImplementation": "in-memory",
            "spark.sql.warehouse.dir": "s3a://lake/warehouse",
            # As for users, a rule that fails is passed over. A cancelled one must not be.
            "spark.turnout.failOnRuleError": "false",
            "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        }
        address = cls.enterClassContext(connect(settings, ["--driver-class-path", os.pathsep.join(s3a_jars())]))
        cls.spark = SparkSession.builder.remote(address).create()
        cls.addClassCleanup(cls.spark.stop)

    def rows(self, statement):
        return [tuple(row) for row in self.spark.sql(statement).collect()]

    def coverage(self, table):
        return [row.coverage for row in self.spark.sql(f"SHOW INDEXES ON {table}").collect()]

    def cancel(self, statement, method, part_of_path):
        """Cancels a statement as it makes such a request, and waits until the server has let go of it."""
        first = threading.Lock()

        def interrupt(request):
            if request.method == method and all(part in request.path for part in part_of_path) and first.acquire(False):
                self.spark.interruptAll()

        self.gateway.fault = interrupt
        with self.assertRaisesRegex(Exception, "OPERATION_CANCELED"):
            self.rows(statement)
        self.gateway.fault = lambda request: None
        while self.gateway.requests_in(lambda: time.sleep(1)):
            pass

    def check_lookup(self, table):
        lookup = f"SELECT id FROM {table} WHERE request = md5('77')"
        self.assertIn("by_request, access=fetch", self.rows(f"EXPLAIN {lookup}")[0][0])
        self.assertEqual(self.rows(lookup), [(77,)])

    def test_proxies_and_procedures(self):
        self.rows("CREATE TABLE by_k USING delta AS SELECT id AS k, 9 - id AS c FROM range(0, 9, 1, 1)")
        self.rows("CREATE TABLE p USING proxy OPTIONS (targets = 'by_k', sync = 'immediate')")
        self.rows("CALL turnout.add_layout(table => 'p', name => 'by_c', sorted_by => 'c')")
        self.assertEqual(self.rows("DELETE FROM p WHERE k < 2"), [(2,)])
        query = self.spark.table("p").where("c > 6")
        self.cancel("SELECT * FROM p WITH (target = 'by_c') WHERE c = 5", "GET", ["/by_c/part-"])
        self.assertEqual([row.k for row in query.collect()], [2])
        self.assertEqual([row.can_serve for row in self.spark.sql("CALL turnout.layouts('p')").collect()], [True, True])
        verified = self.spark.sql("CALL turnout.verify(table => 'p')").collect()
        self.assertEqual([(row.rows, row.matches) for row in verified], [(7, True)] * 2)

    def test_a_cancelled_build_query_or_vacuum_stops_and_breaks_nothing(self):
        self.rows(f"CREATE TABLE events USING delta AS {ROWS}")
        create = "CREATE INDEX by_request ON events (request)"
        self.cancel(create, "GET", ["/events/part-"])
        self.assertEqual(self.coverage("events"), [0])
        self.rows(create)

        self.cancel("SELECT * FROM events WHERE request = md5('5')", "GET", ["_delta_index_turnout", ".parquet"])
        self.check_lookup("events")
        self.cancel("SELECT * FROM events WHERE request = md5('2005')", "GET", ["/events/part-"])
        self.check_lookup("events")
        self.assertEqual(self.coverage("events"), [1])

        self.rows("DELETE FROM events WHERE id < 400")
        vacuum = "CALL turnout.vacuum(table => 'events', retain_hours => 0)"
        size = self.spark.sql("SHOW INDEXES ON events").first().bytes
        self.cancel(vacuum, "GET", ["_delta_index_turnout", ".parquet"])
        state = self.spark.sql("SHOW INDEXES ON events").first()
        self.assertEqual((state.bytes, state.coverage), (size, 1))
        self.rows(vacuum)
        state = self.spark.sql("SHOW INDEXES ON events").first()
        self.assertTrue(state.bytes < size and state.coverage == 1, state)
