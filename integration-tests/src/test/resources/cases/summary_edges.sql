-- Stored totals must keep what stock gives for no rows, NULL keys, uneven groups, overflows and buckets that do not nest.
SET spark.sql.files.maxRecordsPerFile = 2;
CREATE TABLE summary_edges USING delta AS SELECT /*+ COALESCE(1) */ timestamp(t) AS ts, k, n, CAST(d AS DECIMAL(5, 2)) AS d, big
FROM VALUES ('2027-03-31 18:15', 'a', 10, 0.01, 9223372036854775807L), ('2027-03-31 18:45', 'a', 20, 0.01, 5L),
  ('2027-04-01 03:00', 'a', 60, 999.99, 1L), ('2027-04-01 03:10', 'b', NULL, NULL, 2L), (NULL, NULL, 1, 0.50, 3L) v(t, k, n, d, big);
CREATE INDEX hours ON summary_edges USING summary (date_trunc('hour', ts), k) INCLUDE (avg(n), avg(d));
CREATE INDEX weeks ON summary_edges USING summary (date_trunc('week', ts), k) INCLUDE (sum(big), max(n));
--> row 0 | NULL
--> plan name=hours
SELECT count(n), sum(d) FROM summary_edges WHERE k = 'aa';
--> row a | 0 | 30.0 | 333.336667
--> row b | 0 | NULL | NULL
--> row NULL | 0 | 1.0 | 0.500000
--> row NULL | 1 | 22.75 | 250.127500
--> plan name=hours
SELECT k, grouping(k), avg(n), avg(d) FROM summary_edges GROUP BY ROLLUP (k);
-- One week holds the end of March and the start of April.
--> row 3 | 20
--> row 4 | 60
--> row NULL | 1
SELECT month(ts), max(n) FROM summary_edges GROUP BY 1;
--> row 2
--> plan name=weeks
SELECT sum(big) FROM summary_edges WHERE k = 'b';
--> error ARITHMETIC_OVERFLOW
SELECT sum(big) FROM summary_edges;
--> row NULL
SELECT try_sum(big) FROM summary_edges;
-- Midnight here is 18:30 in the zone of the build.
SET spark.sql.session.timeZone = Asia/Kolkata;
--> row 31 | 10
--> row 1 | 80
--> row NULL | 1
SELECT day(ts), sum(n) FROM summary_edges GROUP BY 1;
