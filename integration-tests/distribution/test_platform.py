"""The jar on what the cloud platforms ship: Spark 4.1.1, with Delta 4.2.0 on Spark's own class path."""

import os
import unittest

from support import ENVIRONMENT, JAR, conf, libraries, new_directory, run

SCRIPT = """
CALL turnout.status();
CREATE TABLE events USING delta TBLPROPERTIES (delta.enableDeletionVectors = true) AS
  SELECT id, md5(string(id)) AS request, id % 10 AS ms FROM range(0, 400, 1, 4);
CREATE INDEX by_request ON events (request);
CREATE TABLE fast USING proxy OPTIONS (targets = 'events', sync = 'immediate');
CALL turnout.add_layout(table => 'fast', name => 'by_ms', sorted_by => 'ms');
MERGE INTO fast t USING (SELECT md5('7') AS request) s ON t.request = s.request WHEN MATCHED THEN UPDATE SET ms = -1;
DELETE FROM fast WHERE id IN (SELECT id FROM range(8, 10));
SET spark.databricks.delta.retentionDurationCheck.enabled = false;
CALL turnout.vacuum(table => 'fast', retain_hours => 0);
CALL turnout.maintain(table => 'fast');
EXPLAIN SELECT * FROM events WHERE request = md5('7');
SELECT 'indexed', id, ms FROM events WHERE request IN (md5('7'), md5('8'));
SELECT 'followed', id, ms FROM fast WITH (target = 'by_ms') WHERE id BETWEEN 7 AND 9;
"""


@unittest.skipUnless("PLATFORM_SPARK_HOME" in os.environ, "set PLATFORM_SPARK_HOME to a Spark 4.1.1")
class PlatformTest(unittest.TestCase):
    def test_every_feature_is_on_and_works(self):
        home = os.environ["PLATFORM_SPARK_HOME"]
        delta = libraries("io.delta:delta-spark_4.1_2.13:4.2.0", "io.delta:delta-storage:4.2.0")
        shell = [f"{home}/bin/spark-sql", "--master", "local[2]", "--driver-class-path", os.pathsep.join(delta)]
        printed = run(shell + ["--jars", JAR, *conf(), "-e", SCRIPT], new_directory(), environment=ENVIRONMENT | {"SPARK_HOME": home})
        rows = [line.split("\t") for line in printed.splitlines()]
        self.assertEqual([row[:2] for row in rows[1:3]], [["spark", "4.1.1"], ["delta", "4.2.0"]])
        self.assertEqual([row[2] for row in rows[4:14]], ["true"] * 10, printed)
        self.assertIn("by_request, access=fetch", printed)
        self.assertEqual(rows[-2:], [["indexed", "7", "-1"], ["followed", "7", "-1"]])
