"""Times an indexed lookup from Python, in a classic session or, given an address, through Spark Connect."""

import statistics
import sys
import time

from pyspark.sql import SparkSession

rows = int(sys.argv[1])
spark = (SparkSession.builder.remote(sys.argv[2]) if sys.argv[2:] else SparkSession.builder).getOrCreate()
spark.sql(f"CREATE TABLE events USING delta AS SELECT id, md5(string(id)) AS request FROM range(0, {rows}, 1, 16)")
spark.sql("CREATE INDEX by_request ON events (request)")


def millis(query, runs):
    """The median of the later half of the runs."""
    times = []
    for run in range(runs):
        key = run * 7919 % rows
        start = time.monotonic()
        assert spark.sql(query.format(key)).collect()[0].id == key
        times.append(1000 * (time.monotonic() - start))
    return statistics.median(times[runs // 2 :])


LOOKUP = "SELECT * FROM events WHERE request = md5('{}')"
turnout = millis(LOOKUP, 600)
no_table = millis("SELECT id + {} AS id FROM range(0, 1, 1, 1)", 600)
spark.conf.set("spark.turnout.enabled", False)
stock = millis(LOOKUP, 20)
print(f"| {stock:,.0f} | {turnout:,.0f} | {stock / turnout:.2f}x | {no_table:,.0f} |")
