-- Spark cannot skip values in the DELTA encodings, so a row that is wanted by position comes with its whole row group. A follower must lose only the rows that were deleted.
SET parquet.writer.version = v2;
CREATE TABLE uf_t USING parquet AS SELECT id, id % 10 AS k FROM range(0, 200, 1, 2);
RESET parquet.writer.version;
CONVERT TO DELTA uf_t NO STATISTICS;
ALTER TABLE uf_t SET TBLPROPERTIES (delta.enableDeletionVectors = true);
CREATE TABLE uf_p USING proxy OPTIONS (targets = 'uf_t', sync = 'immediate');
CALL turnout.add_layout(table => 'uf_p', name => 'uf_k', sorted_by => 'k');
DELETE FROM uf_p WHERE id IN (5, 15);
--> row 198 | 19880
SELECT count(*), sum(id) FROM uf_k;
--> row 18 | 1980
SELECT count(*), sum(id) FROM uf_p WHERE k = 5;
