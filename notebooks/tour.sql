-- Databricks notebook source
-- MAGIC %md
-- MAGIC # A tour of Turnout
-- MAGIC People look up spans by trace and by chat, but a table has only one layout. So keep two.

-- COMMAND ----------

CREATE DATABASE IF NOT EXISTS tour;
USE tour;

CREATE OR REPLACE TEMPORARY VIEW generated AS
SELECT
  substr(md5(concat('trace', id DIV 10)), 1, 12) AS trace_id,
  substr(md5(concat('chat', id DIV 50)), 1, 12) AS chat_id,
  timestamp_seconds(1735689600 + id * 10) AS start_time,
  CAST(pmod(hash(id), 2000) AS INT) AS ms
FROM range(400000);

-- Small files, so that a small table has enough of them to skip.
SET spark.databricks.delta.optimize.maxFileSize = 400000;

CREATE OR REPLACE TABLE spans_by_trace USING delta CLUSTER BY (trace_id) AS SELECT * FROM generated;
CREATE OR REPLACE TABLE spans_by_chat USING delta CLUSTER BY (chat_id) AS SELECT * FROM generated;
OPTIMIZE spans_by_trace;
OPTIMIZE spans_by_chat;

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## One name for both
-- MAGIC A proxy needs no rules. It reads each target's layout from Delta.

-- COMMAND ----------

CREATE OR REPLACE TABLE spans USING proxy
OPTIONS (targets = 'spans_by_trace, spans_by_chat');

CALL turnout.layouts(table => 'spans');
CALL turnout.verify(table => 'spans');

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## Each lookup reads the layout that suits it

-- COMMAND ----------

SELECT * FROM spans WHERE trace_id = substr(md5('trace7'), 1, 12) ORDER BY start_time;

SELECT /* compare: a lookup by chat, through the proxy */
  trace_id, count(*) AS spans, max(ms) AS slowest
FROM spans WHERE chat_id = substr(md5('chat7'), 1, 12) GROUP BY trace_id ORDER BY trace_id;

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## The wrong layout opens every file

-- COMMAND ----------

SELECT count(*) AS spans FROM spans WITH (target = 'spans_by_trace')
WHERE chat_id = substr(md5('chat7'), 1, 12);

CALL turnout.explain(query => "SELECT * FROM spans WHERE chat_id = substr(md5('chat7'), 1, 12)");

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## An index makes another column fast, under the table's own name

-- COMMAND ----------

DROP INDEX IF EXISTS by_time ON spans_by_trace;

CREATE INDEX by_time ON spans_by_trace (start_time);

SELECT /* compare: a lookup by time, through the index */ *
FROM spans_by_trace WHERE start_time = timestamp_seconds(1735689600 + 70);

CALL turnout.indexes(table => 'spans_by_trace');

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## Other queries gain with no change to them

-- COMMAND ----------

SELECT /* compare: the latest rows */ * FROM spans_by_trace ORDER BY start_time DESC LIMIT 3;

CREATE OR REPLACE TABLE alerts USING delta AS
SELECT substr(md5(concat('trace', id)), 1, 12) AS trace_id FROM range(0, 3, 1, 1);

SELECT /* compare: EXISTS for three keys */ * FROM alerts a
WHERE EXISTS (SELECT 1 FROM spans s WHERE s.trace_id = a.trace_id AND s.ms > 1000);

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## What it gained here
-- MAGIC Each marked query ran three more times with Turnout off, and three with it on. These are the
-- MAGIC medians. Gains grow with the table: docs/benchmarks.md has them for 25 times the rows.
