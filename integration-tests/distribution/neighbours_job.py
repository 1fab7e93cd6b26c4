"""Turnout in one session with Iceberg and Comet. Given a number of runs, it also times a query."""

import statistics
import sys
import time

from pyspark.sql import SparkSession

rows, runs = int(sys.argv[1]), int(sys.argv[2])
spark = SparkSession.builder.getOrCreate()


def under(turnout, comet):
    spark.conf.set("spark.turnout.enabled", turnout)
    spark.conf.set("spark.comet.enabled", comet)


def ran(query):
    frame = spark.sql(query)
    return sorted(frame.collect()), frame._jdf.queryExecution().executedPlan().toString()


under(turnout=True, comet=False)
spark.sql(
    f"""CREATE TABLE events USING delta AS
    SELECT id, id % 1000 AS user, id % 7 AS kind, md5(string(id)) AS note FROM range(0, {rows}, 1, 8)"""
)
spark.sql("CREATE TABLE ice.db.alerts USING iceberg AS SELECT id FROM range(3, 6, 1, 1)")

under(turnout=True, comet=True)
assert spark.sql("CALL ice.system.rewrite_manifests(table => 'db.alerts')").count() == 1
spark.sql("CREATE INDEX by_note ON events (note)")
assert spark.sql("CALL turnout.indexes(table => 'events')").first().coverage == 1
JOIN = "SELECT e.* FROM ice.db.alerts JOIN events e USING (id)"
assert "files=1/8" in ran(JOIN)[1], ran(JOIN)[1]

UNHELPED = "SELECT kind, sum(user), max(length(note)) FROM events WHERE user % 3 = 0 GROUP BY kind"
QUERIES = [
    UNHELPED,
    JOIN,
    "SELECT * FROM events WHERE note = md5('77')",
    "SELECT * FROM events WHERE kind = 3 ORDER BY id DESC LIMIT 5",
    "SELECT count(*), sum(n) FROM (SELECT sum(user) AS n FROM events GROUP BY id)",
    "SELECT count(*), sum(a.user) FROM events a JOIN events b USING (id) WHERE b.kind = 1",
    "SELECT kind, count(*) FROM events WHERE id IN (SELECT user FROM events WHERE id < 9) GROUP BY kind",
]
for query in QUERIES:
    under(turnout=False, comet=False)
    expected = ran(query)[0]
    under(turnout=True, comet=True)
    assert ran(query)[0] == expected, query


def native_operators(turnout):
    under(turnout, comet=True)
    return [word for word in ran(UNHELPED)[1].split() if word.startswith("Comet")]


spark.conf.set("spark.turnout.costGates.enabled", True)
assert native_operators(turnout=True) == native_operators(turnout=False) != [], ran(UNHELPED)[1]

for query in QUERIES[:3] if runs else []:
    times = {(turnout, comet): [] for comet in (False, True) for turnout in (False, True)}
    for _ in range(2 * runs):
        for sides, own in times.items():
            under(*sides)
            start = time.monotonic()
            spark.sql(query).collect()
            own.append(1000 * (time.monotonic() - start))
    # Stock, Turnout, Comet, and both.
    print("|", " | ".join([query] + [f"{statistics.median(own[runs:]):,.0f}" for own in times.values()]), "|")
print("all checks passed")
