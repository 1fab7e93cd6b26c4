-- Whatever works on a Delta table works on a managed proxy, and acts on its primary.
CREATE TABLE pt_m USING delta PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') AS SELECT id, id % 7 AS k, id % 2 AS p FROM range(100);
CREATE TABLE pt USING proxy OPTIONS (targets = 'pt_m', sync = 'immediate');
CALL turnout.add_layout(table => 'pt', name => 'pt_f', sorted_by => 'k');
DELETE FROM pt WHERE id = 5;
DESCRIBE HISTORY pt;
DESCRIBE DETAIL pt;
-- Delta gives a typed column for each partition column, not Spark's p=0.
--> since-delta 4.4
--> row 0
--> row 1
SHOW PARTITIONS pt;
OPTIMIZE pt;
REORG TABLE pt APPLY (PURGE);
VACUUM pt;
CREATE TABLE pt_clone SHALLOW CLONE pt;
--> row 99
SELECT count(*) FROM pt_clone;
RESTORE TABLE pt TO VERSION AS OF 0;
--> row 100
SELECT count(*) FROM pt;
--> row 5
SELECT id FROM pt WHERE k = 5 AND id < 7;
