-- Databricks notebook source
-- MAGIC %md
-- MAGIC # Searching logs
-- MAGIC LIKE, RLIKE and filters on tags, attributes and JSON paths get an index. The SQL stays as it is.

-- COMMAND ----------

CREATE DATABASE IF NOT EXISTS searching;
USE searching;

-- The table is tiny. Give it ten files, and let the indexes serve although they cannot pay.
SET spark.sql.files.maxRecordsPerFile = 1000;
SET spark.turnout.costGates.enabled = false;

DROP TABLE IF EXISTS logs;
CREATE TABLE logs USING delta AS
SELECT timestamp_seconds(1735689600 + id) AS ts,
  concat('request ', md5(string(id)), IF(id % 2500 = 7, ' failed: Connection reset by peer', ' ok')) AS message,
  array('prod', concat('host-', id % 4000)) AS tags,
  parse_json(concat('{"user": {"id": ', id % 5000, '}}')) AS payload
FROM range(0, 10000, 1, 1);

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## Words and parts of words
-- MAGIC The plan's `Ranges` line shows the words that are sought. A `*` marks where a word may go on.

-- COMMAND ----------

CREATE INDEX words ON logs USING text (message);

EXPLAIN SELECT * FROM logs WHERE message ILIKE '%connection reset by%';

SELECT ts, message FROM logs WHERE message RLIKE 'Connection (reset|refused)' ORDER BY ts DESC LIMIT 2;

SELECT ts, message FROM logs WHERE contains(message, 'ea167a5a');

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## Tags and paths
-- MAGIC One index on an array, a map or a VARIANT serves every element, key or path. Several work together.

-- COMMAND ----------

CREATE INDEX by_tag ON logs (tags);
CREATE INDEX by_path ON logs (payload);

EXPLAIN SELECT ts FROM logs
WHERE array_contains(tags, 'host-7') OR variant_get(payload, '$.user.id', 'int') = 42;

SHOW INDEXES ON logs;
