"""Object storage: SeaweedFS on loopback, through S3A."""

import http.client
import json
import os
import unittest

from support import HERE, JARS, SPARK, TIMED, conf, free_port, libraries, new_directory, run, server


def seaweed(port, filer_port):
    directory = new_directory()
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": f"made-up-{key}"}], "actions": ["Admin"]}
        for key in ["bucket", "first", "second"]
    ]
    (directory / "s3.json").write_text(json.dumps({"identities": identities}))
    others = ["master.port", "volume.port"]
    others += [f"{name}.grpc" for name in [*others, "filer.port", "s3.port"]]
    return [
        *["weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", f"-dir={directory}"],
        *["-volume.max=100", "-master.volumeSizeLimitMB=1024", "-master.raftHashicorp"],
        *[f"-filer.port={filer_port}", "-s3", f"-s3.port={port}", "-s3.port.iceberg=0", f"-s3.config={directory}/s3.json"],
        *[f"-{name}={free_port()}" for name in others],
    ]


class S3Test(unittest.TestCase):
    def test_proxies_indexes_and_writes_under_delays_and_faults(self):
        hadoop = next(SPARK.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
        s3a = libraries(
            f"org.apache.hadoop:hadoop-aws:{hadoop}",
            "software.amazon.awssdk:bundle:2.29.52",
            "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.2.1",
        )
        # With a size, it times stock and Turnout.
        rows = os.environ.get("TURNOUT_S3_ROWS")
        submit = [SPARK / "bin/spark-submit", "--master", "local[2]", *JARS, *conf()]
        submit += ["--driver-class-path", os.pathsep.join(s3a)]
        submit += TIMED if rows else []
        port, filer_port = free_port(), free_port()
        with server(seaweed(port, filer_port), port):
            filer = http.client.HTTPConnection("127.0.0.1", filer_port)
            filer.request("POST", "/buckets/lake/")
            self.assertEqual(filer.getresponse().status, 201)
            filer.close()
            job = [HERE / "s3_job.py", str(port), rows or "32000", "11" if rows else "0"]
            printed = run(submit + job, new_directory())
        print(printed)
        self.assertIn("all checks passed", printed)
