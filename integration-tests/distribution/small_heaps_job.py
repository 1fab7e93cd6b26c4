"""Large reads through indexes, by a driver and executors that have 512 MB each."""

import sys
import time

from pyspark.sql import SparkSession

directory, rows = sys.argv[1], int(sys.argv[2])
spark = SparkSession.builder.getOrCreate()
table, keys = f"delta.`{directory}/table`", f"delta.`{directory}/keys`"


def timed(name, statement, access=None):
    start = time.monotonic()
    frame = spark.sql(statement)
    result = [tuple(row) for row in frame.collect()]
    assert access is None or f"access={access}" in frame._jdf.queryExecution().executedPlan().toString(), statement
    print(f"| {name} | {time.monotonic() - start:.0f} s |")
    return result


spark.sql(
    f"""CREATE TABLE {table} USING delta TBLPROPERTIES (delta.enableDeletionVectors = true)
    AS SELECT id, xxhash64(id) AS token, int(id % 1000) AS shop, id * 2 AS twice FROM range(0, {rows}, 1, 8)"""
)
spark.sql(f"CREATE TABLE {keys} USING delta AS SELECT xxhash64(id) AS token FROM range(0, {rows}, 2, 2)")
timed("building an index", f"CREATE INDEX by_token ON {table} (token) OPTIONS (include = 'id')")
spark.sql(f"CREATE INDEX by_shop ON {table} (shop)")
spark.sql(f"CREATE INDEX by_token ON {keys} (token)")
evens = (rows // 2, (rows // 2) * (rows // 2 - 1))

join = f"SELECT count(*), sum(id) FROM {keys} JOIN {table} WITH (index = 'by_token') USING (token)"
assert timed("a join of half its keys through a covering index", join, "covering") == [evens]

fetch = f"""SELECT count(*), sum(twice) DIV 2 FROM {table} WITH (index = 'by_shop')
    WHERE shop IN (SELECT int(id) FROM range(0, 1000, 2))"""
assert timed("a join that fetches half its rows", fetch, "fetch") == [evens]

spark.conf.set("spark.turnout.enabled", False)
spark.sql(f"DELETE FROM {table} WHERE id % 2 = 1")
spark.conf.set("spark.turnout.enabled", True)
scan = f"SELECT count(*), sum(id) FROM {table} WITH (index = 'by_token') WHERE token IS NOT NULL"
assert timed("a covering scan with half the rows deleted", scan, "covering") == [evens]
print("all checks passed")
