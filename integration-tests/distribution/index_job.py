"""One of several applications that share a table and its index."""

import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

role, directory = sys.argv[1], Path(sys.argv[2])
spark = SparkSession.builder.config("spark.turnout.indexes.runBytes", 1).getOrCreate()
table = f"delta.`{directory}/table`"
create = f"CREATE INDEX IF NOT EXISTS by_user ON {table} (user) OPTIONS (include = 'id')"


def count_of(mark):
    return len(list(directory.glob(f"{mark}-*")))


def check_answers():
    for columns in ["id", "id, note"]:
        rows = spark.sql(f"SELECT {columns} FROM {table} WHERE user = 21").collect()
        assert sorted(row.id for row in rows) == list(range(21, 4000, 400)), rows


if role == "first":
    rows = spark.sql("SELECT id, id % 400 AS user, md5(string(id)) AS note FROM range(0, 4000, 1, 1)")
    rows.write.format("delta").option("maxRecordsPerFile", 500).save(f"{directory}/table")
    spark.sql(create)
elif role == "reader":
    check_answers()
    (directory / "ready-reader").touch()
    while count_of("done") < 2:
        check_answers()
        time.sleep(1)
    spark.sql(create)
    assert spark.sql(f"CALL turnout.indexes(table => '{table}')").first().coverage == 1
    check_answers()
    assert spark.sql(f"DESCRIBE HISTORY {table}").count() == 1
    print("all checks passed")
else:
    try:
        check_answers()
        (directory / f"ready-{role}").touch()
        while count_of("ready") < 3:
            time.sleep(0.1)
        for statement in [create, f"CALL turnout.maintain(table => '{table}')"]:
            try:
                spark.sql(statement)
            except Exception as error:
                print("The other application dropped the index meanwhile:", error)
        spark.sql(f"DROP INDEX IF EXISTS by_user ON {table}")
    finally:
        (directory / f"done-{role}").touch()
