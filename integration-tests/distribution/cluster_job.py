"""Checks answers and shuffle bytes on two executors, also while one of them is killed."""

import os
import signal
import sys

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf

directory = sys.argv[1]
# Without the daemon, a Python worker is the child of its executor.
spark = SparkSession.builder.config("spark.python.use.daemon", False).getOrCreate()
context = spark.sparkContext._jsc.sc()


def write(name, query, file_rows):
    path = f"{directory}/{name}"
    spark.sql(query).write.format("delta").option("maxRecordsPerFile", file_rows).save(path)
    spark.read.format("delta").load(path).createTempView(name)


def executors(active_only):
    context.listenerBus().waitUntilEmpty()
    found = context.statusStore().executorList(active_only)
    return [found.apply(i) for i in range(found.size()) if found.apply(i).id() != "driver"]


def run(query, turnout):
    """Returns the rows, and the bytes that all executors shuffled for them."""
    spark.conf.set("spark.turnout.enabled", turnout)
    before = sum(executor.totalShuffleWrite() for executor in executors(False))
    rows = sorted(spark.sql(query).collect())
    return rows, sum(executor.totalShuffleWrite() for executor in executors(False)) - before


def kill_executor_once(value, flag):
    """Passes a value through, but the first call with each flag kills its own executor."""
    if not os.path.exists(f"{directory}/{flag}"):
        os.mkdir(f"{directory}/{flag}")
        os.kill(os.getppid(), signal.SIGKILL)
        os._exit(1)
    return value


write("spans", "SELECT format_string('t%04d', id DIV 10) AS trace_id, id AS ms FROM range(0, 40000, 1, 1)", 4995)
write("scores", "SELECT format_string('t%04d', id) AS trace_id, id AS score FROM range(0, 4000, 1, 1)", 1500)
write("alerts", "SELECT format_string('t%04d', id * 1500) AS trace_id FROM range(0, 3, 1, 1)", 3)
spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
spark.udf.register("kill_executor_once", kill_executor_once, "long")
assert len(executors(True)) == 2

grouped = "SELECT trace_id, {} FROM spans GROUP BY trace_id"
spark.conf.set("spark.turnout.delimiter.enabled", False)
for aligned in [
    grouped.format("sum(ms), count(DISTINCT ms % 3)"),
    "SELECT ms, rank() OVER (PARTITION BY trace_id ORDER BY ms DESC) FROM spans",
    "SELECT ms, score FROM spans JOIN scores USING (trace_id)",
]:
    expected, stock_bytes = run(aligned, False)
    # The first run may load an index, whose job shuffles the log.
    run(aligned, True)
    assert stock_bytes > 10_000 and run(aligned, True) == (expected, 0), aligned
spark.conf.set("spark.turnout.delimiter.enabled", True)


@pandas_udf("long")
def first_of(values: pd.Series) -> int:
    """Fails on a group of no rows, which stock Spark never passes it."""
    return values.sort_values().iloc[0]


spark.udf.register("first_of", first_of)
for key, count in [("t0007", 1), ("t0007x", 0)]:
    fixed = f"SELECT trace_id, first_of(ms) FROM spans WHERE trace_id = '{key}' GROUP BY trace_id"
    rows, _ = run(fixed, True)
    assert rows == run(fixed, False)[0] and len(rows) == count, fixed

ids = ["t0007", "t3000", "none"]
for data in [[(key,) for key in ids], pd.DataFrame({"trace_id": ids})]:
    spark.createDataFrame(data, ["trace_id"]).createOrReplaceTempView("ids")
    by_ids = "SELECT trace_id, ms FROM ids JOIN spans USING (trace_id)"
    expected, stock_bytes = run(by_ids, False)
    rows, own_bytes = run(by_ids, True)
    assert rows == expected and len(rows) == 20 and own_bytes < stock_bytes / 10, (rows, own_bytes, stock_bytes)

delimited = "SELECT {} FROM alerts a JOIN spans s ON s.trace_id = a.trace_id"
for template, value, flag in [(grouped, "sum(ms)", "aligned"), (delimited, "ms", "delimited")]:
    expected, _ = run(template.format(value), False)
    rows, _ = run(template.format(f"kill_executor_once({value}, '{flag}')"), True)
    assert rows == expected and os.path.exists(f"{directory}/{flag}"), template
assert sum(not executor.isActive() for executor in executors(False)) == 2
print("all checks passed")
