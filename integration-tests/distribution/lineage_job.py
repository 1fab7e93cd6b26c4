"""Writes the result of a query of each kind that Turnout rewrites. On stock, a view stands in for the proxy."""

from pathlib import Path

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
has_turnout = "Turnout" in spark.conf.get("spark.sql.extensions")
rows = "SELECT id, md5(string(id)) AS request, id % 100 AS user FROM range(0, 4000, 1, 4)"
spark.sql(f"CREATE TABLE events USING delta AS {rows}")
spark.sql("CREATE TABLE alerts USING delta AS SELECT id, id * 2 AS level FROM range(3, 6, 1, 1)")
spark.sql(rows).write.format("delta").save(str(Path("by_path").resolve()))
if has_turnout:
    spark.sql("CREATE INDEX by_request ON events (request) OPTIONS (include = 'user')")
    spark.sql("CREATE TABLE fast USING proxy OPTIONS (targets = 'events')")
else:
    spark.sql("CREATE VIEW fast AS SELECT * FROM events")

QUERIES = {
    "range": "SELECT upper(request) AS loud, user FROM events WHERE id BETWEEN 1000 AND 1999",
    "path": f"SELECT request FROM delta.`{Path('by_path').resolve()}` WHERE id = 7",
    "index": "SELECT user FROM events WHERE request = md5('7')",
    "join": "SELECT request, level FROM alerts JOIN events USING (id)",
    "aligned": "SELECT id, sum(user) AS total FROM events GROUP BY id",
    "statistics": "SELECT max(id) AS last FROM events WHERE id < 2000",
    "first_rows": "SELECT request FROM events ORDER BY id DESC LIMIT 3",
    "proxy": "SELECT request FROM fast WHERE id = 7",
}
for name, query in QUERIES.items():
    result = spark.sql(query)
    assert ("Rewritten" in result._jdf.queryExecution().optimizedPlan().toString()) == has_turnout, name
    result.write.parquet(f"out_{name}")
spark.sql(f"CREATE TABLE out_parquet USING parquet AS {QUERIES['join']}")
spark.sql(f"CREATE TABLE out_created USING delta AS {QUERIES['join']}")
spark.sql("CREATE TABLE out_appended (request STRING, level BIGINT) USING delta")
spark.sql(f"INSERT INTO out_appended {QUERIES['join']}")
spark.sql("CREATE TABLE out_merged USING delta AS SELECT id, 0L AS level FROM range(0, 40, 1, 4)")
spark.sql("MERGE INTO out_merged t USING alerts s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *")
spark.stop()
