"""Runs on Spark 4.1 with the jar for another Spark. Its argument is a table that has indexes."""

import shutil
import sys
from pathlib import Path

from pyspark.sql import SparkSession

FIX = "Use dev.turnout:turnout-spark-4.1_2.13"
spark = SparkSession.builder.getOrCreate()
indexed = f"delta.`{shutil.copytree(sys.argv[1], Path('indexed').resolve())}`"

spark.sql("CREATE TABLE plain USING delta AS SELECT 1 AS k")
spark.sql("CREATE TABLE other USING parquet AS SELECT 1 AS k")
joined = spark.sql("SELECT k FROM plain JOIN other USING (k)")
assert [row.k for row in joined.collect()] == [1]
assert "turnout" not in joined._jdf.queryExecution().executedPlan().toString().replace("turnout-distribution", "").lower()
spark.sql("VACUUM plain")

status = {row.name: row for row in spark.sql("CALL turnout.status()").collect()}
assert status["spark"].version == spark.version
assert not status["core"].enabled and FIX in status["core"].reason

for statement in [
    "CALL turnout.proxies()",
    "CREATE INDEX by_k ON plain (k)",
    "CREATE TABLE p USING proxy OPTIONS (targets = 'plain')",
    "CREATE TEMPORARY VIEW p USING proxy OPTIONS (targets = 'plain')",
    f"VACUUM {indexed}",
]:
    try:
        spark.sql(statement)
    except Exception as error:
        assert "TURNOUT_INVALID_SETUP" in str(error) and FIX in str(error), (statement, str(error))
    else:
        raise AssertionError(statement)
