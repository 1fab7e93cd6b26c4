"""Starts Spark's own programs, outside the checkout, with the packaged jar."""

import atexit
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HERE = Path(__file__).resolve().parent
SPARK = Path(os.environ["SPARK_HOME"])
IS_LONG = "TURNOUT_CAMPAIGN" in os.environ
long_form = unittest.skipUnless(IS_LONG, "set TURNOUT_CAMPAIGN")
SCRATCH = Path(tempfile.mkdtemp(prefix="turnout-distribution"))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)


def built_jar(output="target"):
    return max((ROOT / "spark-extension" / output).glob("turnout-spark-*[0-9].jar"), key=os.path.getmtime)


BUILT = built_jar()
VERSION = BUILT.stem.removeprefix("turnout-spark-4.1_2.13-")
JAR = shutil.copy(BUILT, SCRATCH)
CLASS_PATH = (ROOT / "notebooks/target/classpath.txt").read_text().split(os.pathsep)
DELTA_JARS = [jar for jar in CLASS_PATH if "/io/delta/" in jar or "/io/unitycatalog/" in jar]

DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
DELTA_CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
SETTINGS = {
    "spark.sql.extensions": f"{DELTA_EXTENSION},dev.turnout.TurnoutExtension",
    "spark.sql.catalog.spark_catalog": "dev.turnout.TurnoutCatalog",
    "spark.turnout.failOnRuleError": "true",
    "spark.turnout.costGates.enabled": "false",
    "spark.ui.enabled": "false",
    "spark.log.level": "WARN",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "2",
    "spark.databricks.delta.snapshotPartitions": "1",
}
STOCK = {"spark.sql.extensions": DELTA_EXTENSION, "spark.sql.catalog.spark_catalog": DELTA_CATALOG}
JARS = ["--jars", ",".join([JAR, *DELTA_JARS])]
IVY = ["--conf", f"spark.jars.ivy={SCRATCH}/ivy"]
PACKAGES = IVY + [
    "--packages",
    f"dev.turnout:turnout-spark-4.1_2.13:{VERSION},io.delta:delta-spark_4.1_2.13:4.4.1",
]

# These programs are short-lived, so the optimizing compiler would only slow them down.
ENVIRONMENT = os.environ | {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "PATH": os.pathsep.join([os.environ["PATH"], os.path.dirname(sys.executable)]),
    "PYSPARK_PYTHON": sys.executable,
    "PYSPARK_SUBMIT_ARGS": " ".join([*IVY, "pyspark-shell"]),
    "JAVA_TOOL_OPTIONS": os.environ.get("JAVA_TOOL_OPTIONS", "")
    + " -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC",
}
# For a job that is timed, the JVM's own defaults again.
TIMED = ["--driver-memory", "6g", "--driver-java-options", "-XX:TieredStopAtLevel=4 -XX:-UseSerialGC"]


def new_directory():
    return Path(tempfile.mkdtemp(dir=SCRATCH))


def conf(settings=SETTINGS):
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


def without_frames(text):
    """Keeps only the first lines of each stack trace, so that the messages can be found."""
    return re.sub(r"(?m)((?:^\t+at .*\n){6})(?:\t+at .*\n)+", r"\1", text)


def run(command, directory, succeeds=True, environment=ENVIRONMENT):
    """Returns what a program printed: its output, and if it should fail, its errors too."""
    done = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True, timeout=900
    )
    assert (done.returncode == 0) == succeeds, without_frames(done.stderr)[-8000:] + without_frames(done.stdout)
    return done.stdout if succeeds else done.stdout + done.stderr


def maven(*arguments):
    subprocess.run(["mvn", "--quiet", "--batch-mode", *arguments], cwd=ROOT, check=True)


def libraries(*artifacts):
    """The jars of these Maven coordinates."""
    directory = new_directory()
    for artifact in artifacts:
        maven("--non-recursive", "dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={directory}")
    return [str(jar) for jar in directory.iterdir()]


def class_path(artifact):
    """The jars of these Maven coordinates, with all that they depend on."""
    group, name, version = artifact.split(":")
    pom = new_directory() / "pom.xml"
    pom.write_text(
        f"""<project><modelVersion>4.0.0</modelVersion>
        <groupId>test</groupId><artifactId>test</artifactId><version>1</version>
        <dependencies><dependency>
          <groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>
        </dependency></dependencies></project>"""
    )
    maven("--file", pom, "dependency:build-classpath", "-Dmdep.outputFile=path")
    return pom.with_name("path").read_text()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def server(command, port, directory=None):
    """Runs a program, and all that it starts, while the block runs."""
    directory = directory or new_directory()
    with open(directory / "log", "w") as log:
        process = subprocess.Popen(
            command, cwd=directory, env=ENVIRONMENT, stdout=log, stderr=log, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 180
        while not is_listening(port):
            alive = process.poll() is None and time.monotonic() < deadline
            assert alive, (directory / "log").read_text()[-8000:]
            time.sleep(0.2)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
