"""Compares Turnout with stock Spark on a table of files from Polars, PyArrow and DuckDB."""

import os
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq

# DuckDB writes no row group of fewer than 2,048 rows.
FILE_ROWS = 4500
KEYS = ["id", "amount", "price", "tag"]


def by_polars(rows, file, dice):
    sizes = {"row_group_size": dice.randrange(700, 2000), "data_page_size": dice.randrange(200, 900)}
    polars.from_arrow(rows).write_parquet(file, **sizes)


def by_pyarrow(**options):
    def write(rows, file, dice):
        sizes = {"row_group_size": dice.randrange(700, 2000), "data_page_size": dice.randrange(200, 900)}
        pq.write_table(rows, file, write_batch_size=37, use_dictionary=dice.sample(KEYS, 2), **sizes, **options)

    return write


def by_duckdb(rows, file, dice):
    duckdb.from_arrow(rows).write_parquet(file, row_group_size=2048)


WRITERS = [
    by_polars,
    by_pyarrow(),
    by_pyarrow(write_page_index=True),
    by_pyarrow(write_page_index=True, data_page_version="2.0"),
    by_duckdb,
]


def random_rows(first, dice):
    """Amounts rise through zero, so that some pages and row groups have one sign and some both."""
    zero = dice.randrange(FILE_ROWS)

    def column(kind, nulls, value):
        return pa.array([None if dice.random() < nulls else value(n) for n in range(FILE_ROWS)], kind)

    def items(n):
        return [dice.choice([None, n, -n]) for _ in range(dice.randrange(6))]

    return pa.table(
        {
            "id": column(pa.int64(), 0, lambda n: first + n),
            "amount": column(pa.decimal128(24, 2), 0.02, lambda n: Decimal(n - zero).scaleb(-1)),
            "price": column(pa.decimal128(9, 2), 0.1, lambda n: Decimal(dice.randrange(-999, 999)).scaleb(-2)),
            "tag": column(pa.string(), dice.choice([0.1, 0.5]), lambda n: "t%04d" % (n // 3)),
            "items": column(pa.list_(pa.int32()), 0.1, items),
        }
    )


def check(spark, directory, dice):
    def sql(statement, table, turnout):
        spark.conf.set("spark.turnout.enabled", turnout)
        return sorted(map(repr, spark.sql(statement.replace(" T ", f" {table} ")).collect()))

    def compare(query, index=""):
        hint = index and f" WITH (index = '{index}')"
        actual = sql(query, "ours" + hint, True)
        # Where a footer misleads stock itself, the table's rows may decide.
        assert actual == sql(query, "stocks", False) or actual == sql(query, "written", False), (query, index, actual)

    folder = f"{directory}/files"
    os.mkdir(folder)
    files = [random_rows(n * FILE_ROWS, dice) for n in range(len(WRITERS))]
    for n, (write, rows) in enumerate(zip(WRITERS, files)):
        write(rows, f"{folder}/{n}.parquet", dice)
    spark.read.parquet(folder).localCheckpoint().createOrReplaceTempView("written")
    for table in ["ours", "stocks"]:
        vectors = "TBLPROPERTIES (delta.enableDeletionVectors = true)"
        sql(f"CREATE TABLE T SHALLOW CLONE parquet.`{folder}` {vectors}", table, False)

    # Two rows of each file, of which one has an amount near zero. Their values are no literals.
    picks = []
    for rows in map(pa.Table.to_pylist, files):
        small = [row for row in rows if row["amount"] is not None and abs(row["amount"]) < 3]
        picks += [dice.choice(rows), dice.choice(small)]
    spark.createDataFrame(pa.Table.from_pylist(picks, files[0].schema)).createOrReplaceTempView("picks")

    def among(key):
        return f"{key} IN ({', '.join(literal(row[key]) for row in picks if row[key] is not None)})"

    for key in KEYS:
        compare(f"SELECT * FROM T WHERE {among(key)}")
        equals = dice.choice(["=", "<=>"])
        compare(f"SELECT t.* FROM T t JOIN picks p ON t.{key} {equals} p.{key} AND p.{key} IS NOT NULL")
        compare(f"SELECT * FROM T ORDER BY {key} {dice.choice(['DESC', 'NULLS LAST'])}, id LIMIT 7")
    compare("SELECT id, tag, price FROM T WHERE amount IN (SELECT amount FROM picks)")

    sql("CREATE INDEX by_amount ON T (amount)", "ours", True)
    sql("CREATE INDEX by_tag ON T (tag) OPTIONS (include = '*')", "ours", True)
    for columns in ["*", "id, price, tag"]:
        compare(f"SELECT {columns} FROM T WHERE {among('amount')}", "by_amount")
    compare(f"SELECT * FROM T WHERE {among('tag')}", "by_tag")

    for write in [
        """MERGE INTO T t USING (SELECT DISTINCT price FROM picks) p ON t.price = p.price
           WHEN MATCHED THEN UPDATE SET id = -id WHEN NOT MATCHED THEN INSERT (price) VALUES (p.price)""",
        """MERGE INTO T t USING (SELECT DISTINCT amount FROM picks) p ON t.amount = p.amount
           WHEN MATCHED THEN UPDATE SET price = 0 WHEN NOT MATCHED THEN INSERT (amount) VALUES (p.amount)""",
        f"UPDATE T SET tag = 'new' WHERE id IN ({', '.join(str(dice.choice(picks)['id'] + n) for n in range(1, 20))})",
    ]:
        assert sql(write, "ours", True) == sql(write, "stocks", False), write
    digest = "SELECT count(*), sum(hash(*)) FROM T t"
    assert sql(digest, "ours", False) == sql(digest, "stocks", False)


def literal(value):
    return repr(value) if isinstance(value, str) else str(value)
