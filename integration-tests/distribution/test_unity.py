"""Unity Catalog's server, with tables on S3 that only its credentials open."""

import os
import unittest

from object_store import s3a_jars, seaweed
from s3_gateway import Gateway
from support import DELTA_JARS, HERE, JAR, ROOT, SETTINGS, SPARK, conf, new_directory, run
from token_service import TokenService
from unity_server import unity_server

READER = "reader@example.com"
COLUMNS = {"id": "long", "request": "string", "user": "long", "ms": "long"}


def connector():
    """The real one if TURNOUT_UNITY_CONNECTOR names its jar, and otherwise the mock."""
    if "TURNOUT_UNITY_CONNECTOR" in os.environ:
        return os.environ["TURNOUT_UNITY_CONNECTOR"]
    classes = new_directory()
    mock = ROOT / "integration-tests/src/test/java/io/unitycatalog/spark/UCSingleCatalog.java"
    run(["javac", "-proc:none", "-cp", os.pathsep.join([*DELTA_JARS, f"{SPARK}/jars/*"]), "-d", ".", mock], classes)
    return str(classes)


def hadoop_settings(port):
    """A folder for the class path, so that every Hadoop configuration points at the gateway."""
    settings = {
        "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "fs.s3.impl.disable.cache": "true",
        "fs.s3a.endpoint": f"http://127.0.0.1:{port}",
        "fs.s3a.endpoint.region": "us-east-1",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    folder = new_directory()
    body = "".join(f"<property><name>{key}</name><value>{value}</value></property>" for key, value in settings.items())
    (folder / "core-site.xml").write_text(f"<configuration>{body}</configuration>")
    return str(folder)


def register_external(unity):
    columns = [
        {
            "name": name,
            "position": position,
            "type_name": kind.upper(),
            "type_text": kind,
            "type_json": f'{{"name":"{name}","type":"{kind}","nullable":true,"metadata":{{}}}}',
        }
        for position, (name, kind) in enumerate(COLUMNS.items())
    ]
    table = {"catalog_name": "unity", "schema_name": "db", "name": "external", "columns": columns}
    unity.call("tables", table | {"table_type": "EXTERNAL", "data_source_format": "DELTA", "storage_location": "s3://lake/external"})


class UnityTest(unittest.TestCase):
    def test_an_owner_and_then_a_user_who_may_only_read(self):
        tokens = self.enterContext(TokenService())
        gateway = self.enterContext(Gateway(self.enterContext(seaweed(keys=[])), signed=False))
        gateway.fault = lambda request: None if request.key == "loader" or tokens.allows(request) else "deny"
        unity = self.enterContext(unity_server(tokens.server_port))
        path = os.pathsep.join([hadoop_settings(gateway.server_port), connector(), JAR, *DELTA_JARS, *s3a_jars()])

        def requests_of(role, token):
            settings = SETTINGS | {
                "spark.sql.catalogImplementation": "in-memory",
                "spark.sql.catalog.unity": "io.unitycatalog.spark.UCSingleCatalog",
                "spark.sql.catalog.unity.uri": unity.uri,
                "spark.sql.catalog.unity.token": token,
            }
            submit = [SPARK / "bin/spark-submit", "--master", "local[2]", "--driver-class-path", path, *conf(settings)]
            return gateway.requests_in(lambda: run(submit + [HERE / "unity_job.py", role], new_directory()))

        unity.call("catalogs", {"name": "unity"})
        unity.call("schemas", {"name": "db", "catalog_name": "unity"})
        register_external(unity)
        requests = requests_of("owner", unity.admin)
        refused = [own.path for own in requests if gateway.fault(own) and "_turnout" in own.path]
        self.assertEqual(refused, [])

        token = unity.add_user(READER)
        unity.grant(READER, "USE CATALOG", "catalog/unity")
        unity.grant(READER, "USE SCHEMA", "schema/unity.db")
        for table in ["external", "managed"]:
            unity.grant(READER, "SELECT", f"table/unity.db.{table}")
        requests = requests_of("reader", token)
        self.assertEqual({own.method for own in requests} - {"GET", "HEAD"}, set())
        self.assertTrue(any("_delta_index" in own.path and own.path.endswith(".parquet") for own in requests))
        self.assertNotIn("Put", str([tokens.policies[own.key] for own in requests]))
