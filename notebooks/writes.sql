-- Databricks notebook source
-- MAGIC %md
-- MAGIC # Change capture and erasure
-- MAGIC MERGE, UPDATE and DELETE read only the rows that they may change.

-- COMMAND ----------

CREATE DATABASE IF NOT EXISTS writes;
USE writes;

-- The table is tiny. Give it ten files, and let the rules fire although it cannot pay.
SET spark.sql.files.maxRecordsPerFile = 2000;
SET spark.turnout.costGates.enabled = false;

DROP TABLE IF EXISTS customers;
CREATE TABLE customers USING delta
TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true) AS
SELECT id, concat(substr(md5(string(id)), 1, 8), '@example.com') AS email, 'free' AS plan
FROM range(0, 20000, 1, 1);

CREATE INDEX by_email ON customers (email);

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## Apply a batch of changes
-- MAGIC The source's ids choose the files and pages to read. `explain` says so without running anything.

-- COMMAND ----------

CREATE OR REPLACE TEMPORARY VIEW changes AS
SELECT * FROM VALUES (19990L, 'update', 'team'), (19991L, 'delete', NULL), (20000L, 'insert', 'free') AS c(id, op, plan);

CALL turnout.explain(query => 'MERGE INTO customers t USING changes s ON t.id = s.id WHEN MATCHED THEN DELETE');

MERGE INTO customers t USING changes s ON t.id = s.id
WHEN MATCHED AND s.op = 'delete' THEN DELETE
WHEN MATCHED THEN UPDATE SET plan = s.plan
WHEN NOT MATCHED THEN INSERT (id, plan) VALUES (s.id, s.plan);

SELECT _change_type, id, plan FROM table_changes('customers', 1) ORDER BY id, _change_type DESC;

-- COMMAND ----------

-- MAGIC %md
-- MAGIC ## Erase by a list of requests
-- MAGIC Stock Delta refuses this subquery. The index finds its rows, and the history names none of them.

-- COMMAND ----------

CREATE OR REPLACE TEMPORARY VIEW erasure_requests AS
SELECT concat(substr(md5(string(id * 7000)), 1, 8), '@example.com') AS email FROM range(0, 3, 1, 1);

DELETE FROM customers WHERE email IN (SELECT email FROM erasure_requests);

DESCRIBE HISTORY customers LIMIT 1;

-- COMMAND ----------

-- MAGIC %md
-- MAGIC The rows are gone from the table, but still in storage. `REORG TABLE customers APPLY (PURGE)` rewrites their files, and a `VACUUM` after the retention time deletes the old ones, the change feed's and the index's entries.
