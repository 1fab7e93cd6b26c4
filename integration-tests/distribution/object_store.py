"""An S3 server on loopback, and the jars with which Spark reaches it."""

import contextlib
import http.client
import json

from support import SPARK, free_port, libraries, new_directory, server


def s3a_jars():
    hadoop = next(SPARK.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    return libraries(
        f"org.apache.hadoop:hadoop-aws:{hadoop}",
        "software.amazon.awssdk:bundle:2.29.52",
        "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.2.1",
    )


@contextlib.contextmanager
def seaweed(keys):
    """Yields the port of a SeaweedFS that has the bucket `lake`. With no keys, it admits anyone."""
    directory, port, filer_port = new_directory(), free_port(), free_port()
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": f"made-up-{key}"}], "actions": ["Admin"]}
        for key in keys
    ] or [{"name": "anonymous", "actions": ["Admin"]}]
    (directory / "s3.json").write_text(json.dumps({"identities": identities}))
    others = ["master.port", "volume.port"]
    others += [f"{name}.grpc" for name in [*others, "filer.port", "s3.port"]]
    command = [
        *["weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", f"-dir={directory}"],
        *["-volume.max=100", "-master.volumeSizeLimitMB=1024", "-master.raftHashicorp"],
        *[f"-filer.port={filer_port}", "-s3", f"-s3.port={port}", "-s3.port.iceberg=0", f"-s3.config={directory}/s3.json"],
        *[f"-{name}={free_port()}" for name in others],
    ]
    with server(command, port):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", filer_port)) as filer:
            filer.request("POST", "/buckets/lake/")
            assert filer.getresponse().status == 201
        yield port
