-- A file with no live rows has a partition value, but gives none to an answer.
INSERT OVERWRITE DIRECTORY '$TMP/converted/dt=2025-01-01' USING parquet SELECT id FROM range(0, 3, 1, 1);
INSERT OVERWRITE DIRECTORY '$TMP/converted/dt=2025-01-02' USING parquet SELECT id FROM range(0, 3, 1, 1) WHERE id < 0;
INSERT OVERWRITE DIRECTORY '$TMP/converted/dt=2024-01-01' USING parquet SELECT id FROM range(0, 3, 1, 1) WHERE id < 0;
CONVERT TO DELTA parquet.`$TMP/converted` NO STATISTICS PARTITIONED BY (dt STRING);
CREATE TEMP VIEW converted AS SELECT * FROM delta.`$TMP/converted` WHERE dt >= '2024';
--> row 2025-01-01 | 2025-01-01
SELECT min(dt), max(dt) FROM converted;
--> row NULL
SELECT max(dt) FROM converted WHERE dt > '2025-01-01';
--> row 2025-01-01
SELECT DISTINCT dt FROM converted;
--> row 2025-01-01 | 3 | 2025-01-01
SELECT dt, count(*), max(dt) FROM converted GROUP BY dt;
--> row 2025-01-01
SELECT dt FROM converted ORDER BY dt DESC LIMIT 1;
--> row 2025-01-01 | 2
SELECT dt, id FROM (SELECT *, row_number() OVER (PARTITION BY dt ORDER BY id DESC) AS n FROM converted) WHERE n = 1;

-- Nor does a file whose rows have all been deleted.
CREATE TABLE delta.`$TMP/emptied` USING delta PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true)
AS SELECT id, id DIV 2 AS p FROM range(0, 6, 1, 1);
DELETE FROM delta.`$TMP/emptied` WHERE id IN (0, 4);
DELETE FROM delta.`$TMP/emptied` WHERE id IN (1, 5);
--> row 1 | 1 | 2 | 3
SELECT min(p), max(p), min(id), max(id) FROM delta.`$TMP/emptied` WHERE p >= 0;
--> row 1 | 2
SELECT p, count(*) FROM delta.`$TMP/emptied` WHERE p >= 0 GROUP BY p;
