"""Compares Turnout with stock Spark on what other programs write. Arguments: a folder, a seed."""

import datetime as dt
import os
import pathlib
import random
import sys
from decimal import Decimal

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from pyspark.sql import SparkSession

import parquet_writers

directory, dice = sys.argv[1], random.Random(int(sys.argv[2]))
NOON = dt.datetime(2025, 1, 1, 12)

# A type, and its value in row n. The first four share their names with leaves of the last three.
COLUMNS = {
    "value": (pa.int64(), lambda n: 2**53 + 1 + 2 * n),
    "key": (pa.string(), lambda n: "k%03d" % n),
    "item": (pa.int32(), lambda n: n - 20),
    "element": (pa.int16(), lambda n: n),
    "tiny": (pa.int8(), lambda n: n - 50),
    "flag": (pa.bool_(), lambda n: n > 25),
    "real": (pa.float32(), lambda n: float("nan") if n % 9 == 4 else n / 10),
    "wide": (pa.float64(), lambda n: -0.0 if n == 11 else n / 3),
    "huge": (pa.decimal128(38, 0), lambda n: Decimal((n - 20) * 10**20 + n)),
    "fine": (pa.decimal128(28, 18), lambda n: Decimal((n - 20) * 10**24 + n).scaleb(-18)),
    "price": (pa.decimal128(9, 2), lambda n: Decimal(n * 101 - 2000).scaleb(-2)),
    "text": (pa.string(), lambda n: "x" * 63 + "\U0001f600" + chr(48 + n)),
    "bytes": (pa.binary(), lambda n: bytes([120 + n])),
    "day": (pa.date32(), lambda n: NOON.date() + dt.timedelta(n)),
    "ts": (pa.timestamp("us", "UTC"), lambda n: NOON + dt.timedelta(hours=n, microseconds=999)),
    "ntz": (pa.timestamp("us"), lambda n: NOON + dt.timedelta(hours=n, microseconds=999)),
    "nest": (pa.struct([("value", pa.int32())]), lambda n: {"value": None if n % 4 else n}),
    "labels": (pa.map_(pa.string(), pa.string()), lambda n: [("a", "b")]),
    "tags": (pa.list_(pa.string()), lambda n: ["a"]),
    "pairs": (pa.list_(pa.struct([("tiny", pa.int8())])), lambda n: [{"tiny": 1}]),
}
CONTAINERS = ["labels", "tags", "pairs"]
KEYS = [name for name in COLUMNS if name not in [*CONTAINERS, "nest"]] + ["nest.value", "part"]


def rows(first):
    ids = range(first, first + 10)
    columns = {"id": pa.array(ids), "part": pa.array([None if n < 3 else f"p {n // 20}" for n in ids], pa.string())}
    for name, (kind, value) in COLUMNS.items():
        nulls = 0 if name in CONTAINERS else dice.choice([0, 0.3, 0.3, 1 if first else 0])
        columns[name] = pa.array([None if dice.random() < nulls else value(n) for n in ids], kind)
    return pa.table(columns)


def queries(key):
    """None compares a column with a literal that stock could skip by, which it may do wrongly."""
    one = f"(SELECT max({key}) FROM truth WHERE id = {dice.randrange(40)})"
    return [
        f"SELECT id FROM T WHERE {key} <= {one} AND id >= 0",
        f"SELECT count({key}), min({key}), max({key}) FROM T WHERE id >= 0",
        f"SELECT {key} FROM T ORDER BY {key} {dice.choice(['', 'DESC', 'NULLS LAST'])} LIMIT 4",
        f"SELECT t.id FROM T t JOIN truth u ON t.{key} <=> u.{key} AND u.id % 13 = 2",
        f"SELECT {key}, count(*) FROM T GROUP BY {key}",
    ]


def literal_queries():
    return [
        "SELECT id, value FROM T WHERE value > 5",
        "SELECT id FROM T WHERE key >= 'k' AND item > -99 AND element < 99 AND tiny < 99",
        "SELECT id FROM T WHERE huge < 200000000000000000000",
        "SELECT id FROM T WHERE text < concat(repeat('x', 63), '\\U0001F600', '5')",
        "SELECT id FROM T WHERE date_trunc('hour', ts) = '2025-01-01 21:00' OR year(day) < 2025",
    ]


def answer(query, table, turnout):
    spark.conf.set("spark.turnout.enabled", turnout)
    return sorted(map(repr, spark.sql(query.replace(" T ", f" {table} ")).collect()))


def compare(path, keys):
    """Checks the fixed queries, and one on each of these keys, on the table and on a proxy."""
    table = f"delta.`{path}`"
    spark.conf.set("spark.turnout.enabled", False)
    stored = spark.sql(f"SELECT * FROM {table}").drop(*CONTAINERS)
    stored.localCheckpoint().createOrReplaceTempView("truth")
    spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW proxied USING proxy OPTIONS (targets = '{table}')")
    for query in literal_queries() + [dice.choice(queries(key)) for key in keys]:
        actual = answer(query, dice.choice([table, "proxied"]), True)
        # Where the statistics mislead stock itself, the table's rows decide.
        right = actual == answer(query, table, False) or actual == answer(query, "truth", False)
        assert right, (path, query, actual)


def check_that_a_full_vacuum_erases_indexes(path):
    write_deltalake(path, pa.table({"id": [1, 2], "note": ["erased", "kept"]}))
    spark.conf.set("spark.turnout.enabled", True)
    spark.sql(f"CREATE INDEX by_note ON delta.`{path}` (note)")
    runs = pathlib.Path(path, "_delta_index_turnout")
    assert list(runs.glob("*/*.parquet"))
    DeltaTable(path).delete("id = 1")
    DeltaTable(path).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)
    assert not list(runs.glob("*/*.parquet")) and not list(runs.glob("*.run"))
    assert answer("SELECT id FROM T WHERE note = 'kept'", f"delta.`{path}`", True) == ["Row(id=2)"]


spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
is_long = "TURNOUT_CAMPAIGN" in os.environ
few = 6 if is_long else 3
dice.shuffle(KEYS)
for name, partitions, half in [("plain", None, KEYS[::2]), ("partitioned", ["part"], KEYS[1::2])]:
    path = f"{directory}/{name}"
    for first in range(0, 40, 10):
        write_deltalake(path, rows(first), mode="append", partition_by=partitions)
    compare(path, KEYS if is_long else half)
    DeltaTable(path).update({"item": "NULL"}, predicate="id = 14")
    DeltaTable(path).delete("id = 31")
    DeltaTable(path).create_checkpoint()
    write_deltalake(path, rows(40), mode="append", partition_by=partitions)
    compare(path, dice.sample(KEYS, few))
    DeltaTable(path).optimize.compact()
    compare(path, dice.sample(KEYS, few))
check_that_a_full_vacuum_erases_indexes(f"{directory}/erased")
parquet_writers.check(spark, directory, dice)
print("all checks passed")
