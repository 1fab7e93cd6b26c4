"""What the owner of Unity Catalog's tables does, or a user who may only read them."""

import sys
import tempfile

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
stock = spark.newSession()
stock.conf.set("spark.turnout.enabled", False)
TABLES = ["unity.db.external", "unity.db.managed"]


def events(first, end, files=1):
    return f"SELECT id, md5(string(id)) AS request, id % 100 AS user, id % 977 AS ms FROM range({first}, {end}, 1, {files})"


def answer(query, session=spark):
    return sorted(tuple(row) for row in session.sql(query).collect())


def check(query, served_by):
    plan = spark.sql(f"EXPLAIN {query}").first()[0]
    assert served_by in plan, plan
    assert answer(query) == answer(query, stock) != [], query


def explained(statement):
    return spark.sql(f'CALL turnout.explain(query => "{statement}")').collect()


def coverage(table):
    return {row.name: row.coverage for row in spark.sql(f"SHOW INDEXES ON {table}").collect()}


def read(table):
    check(f"SELECT * FROM {table} WHERE request IN (md5('77'), md5('4001'))", "by_request, access=fetch")
    check(f"SELECT ms FROM {table} WHERE user = 7", "by_user, access=covering")
    check(f"SELECT * FROM {table} WHERE id BETWEEN 10 AND 20", "files=1/")


def write(table):
    spark.sql(f"INSERT INTO {table} {events(4000, 4100)}")
    assert coverage(table)["by_request"] == 1
    merge = f"MERGE INTO {table} t USING ({events(4099, 4101)}) s ON t.request = s.request"
    merge += " WHEN MATCHED THEN UPDATE SET ms = -1 WHEN NOT MATCHED THEN INSERT *"
    assert ("writes", "fired") in [(row.step, row.outcome) for row in explained(merge)]
    assert "by_request" in str(explained(f"DELETE FROM {table} WHERE request = md5('9')"))
    assert answer(merge) == [(2, 1, 0, 1)]
    assert answer(f"DELETE FROM {table} WHERE request IN (SELECT md5(string(id)) FROM range(2000, 2002))") == [(2,)]
    changed = f"SELECT id, ms FROM {table} WHERE id IN (2000, 2001, 2002, 4099, 4100)"
    assert answer(changed, stock) == [(2002, 48), (4099, -1), (4100, 192)]


def stream(table):
    source = tempfile.mkdtemp(dir=".")
    spark.sql(events(5000, 5100)).write.mode("overwrite").parquet(source)
    rows = spark.readStream.schema(spark.table(table).schema).parquet(source)
    rows.writeStream.format("delta").trigger(availableNow=True).toTable(table, checkpointLocation=f"{source}-in").awaitTermination()
    assert coverage(table)["by_request"] == 1
    rows = spark.readStream.table(table).where("id = 5001")
    rows.writeStream.format("memory").queryName("streamed").trigger(availableNow=True).start().awaitTermination()
    assert answer("SELECT id FROM streamed") == [(5001,)]


def own():
    # No other request has a key that the catalog did not issue.
    loader = {"fs.s3a.access.key": "loader", "fs.s3a.secret.key": "made-up"}
    spark.sql(events(0, 4000, files=4)).write.format("delta").options(**loader).save("s3://lake/external")
    spark.sql(f"CREATE TABLE unity.db.managed USING delta AS {events(0, 4000, files=4)}")
    assert "catalogManaged" in spark.sql("DESCRIBE DETAIL unity.db.managed").first().tableFeatures
    # Upkeep waits for eight new files.
    spark.conf.set("spark.sql.files.maxRecordsPerFile", 12)
    for table in TABLES:
        spark.sql(f"CREATE INDEX by_request ON {table} (request)")
        spark.sql(f"CREATE INDEX by_user ON {table} (user) OPTIONS (include = 'ms', upkeep = 'manual')")
        write(table)
        stream(table)
        assert coverage(table)["by_user"] < 1
        spark.sql(f"CALL turnout.maintain(table => '{table}')")
        assert set(coverage(table).values()) == {1}
        check(f"SELECT * FROM {table} VERSION AS OF 1 WHERE id = 2000", "files=1/")
        # The reader will find an index that lags, and must leave it so.
        spark.sql(f"INSERT INTO {table} {events(6000, 6010)}")
    spark.conf.unset("spark.sql.files.maxRecordsPerFile")
    spark.sql("CREATE TABLE fast USING proxy OPTIONS (targets = 'unity.db.managed', sync = 'immediate')")
    spark.sql("CALL turnout.add_layout(table => 'fast', name => 'unity.db.by_ms', sorted_by => 'ms')")
    spark.sql("DELETE FROM fast WHERE id = 3000")
    spark.sql("CALL turnout.maintain(table => 'fast')")
    # The catalog forbids rearranging its tables, and so purging rows that a vector only hides.
    assert "RECLUSTER" not in str(spark.sql("DESCRIBE HISTORY unity.db.by_ms").collect())
    follower = "SELECT * FROM fast WITH (target = 'unity.db.by_ms')"
    assert answer(follower) == answer("SELECT * FROM unity.db.managed", stock)
    spark.sql(f"INSERT INTO fast {events(6010, 6020)}")


if sys.argv[1] == "owner":
    own()
else:
    for name in TABLES:
        read(name)
        assert coverage(name)["by_user"] < 1
