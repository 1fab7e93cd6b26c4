"""Everything that Turnout stores, on S3. Given a number of runs, it times lookups instead."""

import statistics
import sys
import threading
import time

from pyspark.sql import SparkSession

from s3_gateway import Gateway, in_a_row

gateway = Gateway(int(sys.argv[1]))
rows, runs = int(sys.argv[2]), int(sys.argv[3])
FILES = 16
S3A = {
    "endpoint": f"http://127.0.0.1:{gateway.server_port}",
    "endpoint.region": "us-east-1",
    "path.style.access": "true",
    "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    "bucket.lake.access.key": "bucket",
    "bucket.lake.secret.key": "made-up-bucket",
    "connection.timeout": "15s",
    "retry.limit": "2",
    "retry.interval": "20ms",
    "retry.throttle.interval": "20ms",
    "retry.throttle.limit": "2",
    "attempts.maximum": "1",
}
builder = SparkSession.builder.config("spark.sql.warehouse.dir", "s3a://lake/warehouse")
spark = builder.config(map={f"spark.hadoop.fs.s3a.{key}": value for key, value in S3A.items()}).getOrCreate()
stock = spark.newSession()
stock.conf.set("spark.turnout.enabled", False)


def answer(query, session=spark):
    return sorted(session.sql(query).collect())


def check(query, served_by=""):
    assert served_by in spark.sql(f"EXPLAIN {query}").first()[0], query
    assert answer(query) == answer(query, stock) != [], query


def lookup(run, table="events"):
    return f"SELECT * FROM {table} WHERE request = md5('{run * 7919 % rows}')"


def of_user(run, table="events"):
    return f"SELECT * FROM {table} WHERE user = {run}"


def create(table):
    spark.sql(
        f"""CREATE TABLE {table} USING delta TBLPROPERTIES (delta.enableDeletionVectors = true) AS
        SELECT id, md5(string(id)) AS request, pmod(xxhash64(id), {rows // 40}) AS user, id % 977 AS ms
        FROM range(0, {rows}, 1, {FILES})"""
    )
    spark.sql(f"CREATE INDEX by_request ON {table} (request)")


def forget():
    """Empties Delta's caches and Turnout's, as in a new application whose code is already compiled."""
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    spark._jvm.dev.turnout.memory.Caches.clear()


def count_requests():
    answer(lookup(1))
    warm = gateway.requests_in(lambda: answer(lookup(1)))
    assert len(warm) <= 4, warm


def overlap_fetches():
    asked, released, overlapping = set(), [], threading.Event()

    def hold_until_more_files_than_tasks(request):
        if "/events/part-" in request.path:
            asked.add(request.path)
            if len(asked) > spark.sparkContext.defaultParallelism:
                overlapping.set()
            released.append(overlapping.wait(timeout=10))

    answer(of_user(1))
    gateway.fault = hold_until_more_files_than_tasks
    answer(of_user(1))
    gateway.fault = lambda request: None
    assert len(asked) >= FILES / 2 and all(released), released


def measure(name, query, before=lambda: None):
    samples = {stock: [], spark: []}
    for run in range(2 + runs):
        answers = []
        for session in list(samples)[:: (-1) ** run]:
            before()
            start = time.monotonic()
            requests = gateway.requests_in(lambda: answers.append(answer(query(run), session)))
            samples[session].append((1000 * (time.monotonic() - start), len(requests), in_a_row(requests)))
        assert answers[0] == answers[1] != [], name
    theirs, ours = ([statistics.median(column) for column in zip(*own[2:])] for own in samples.values())
    cells = [name, f"{theirs[0]:,.0f}", f"{ours[0]:,.0f}", f"{theirs[0] / ours[0]:.2f}x"]
    print("|", " | ".join(cells + [f"{a:.0f} / {b:.0f}" for a, b in zip(theirs[1:], ours[1:])]), "|", flush=True)


def time_beside_stock():
    spark.conf.set("spark.turnout.costGates.enabled", True)
    for run in range(100):
        answer(lookup(1000 + run))
    measure("a warm indexed lookup", lookup)
    measure("about 40 rows in most of the files", of_user)
    measure("a full scan", lambda run: "SELECT max(request), sum(ms * user) FROM events")
    measure("a cold indexed lookup", lookup, before=forget)


def survive_faults():
    for fault in ["throttle", "drop", "stall"]:
        seen = set()

        def spoil_first_read(request):
            """Of the index, and of the follower."""
            kind = "_turnout/" in request.path
            if request.path.endswith(".parquet") and (kind or "/by_user/" in request.path) and kind not in seen:
                seen.add(kind)
                return fault

        gateway.fault = spoil_first_read
        check(lookup(3))
        check("SELECT * FROM fast WITH (target = 'by_user') WHERE user = 3")
        assert len(seen) == 2, fault
    gateway.fault = lambda request: "drop" if "_turnout/" in request.path and request.method == "GET" else None
    check(lookup(4))
    gateway.fault = lambda request: None


def survive_an_outage_of_the_follower():
    spark.conf.set("spark.turnout.indexes.enabled", False)
    check(of_user(5, "fast"), "target=by_user")
    gateway.fault = lambda request: "throttle" if "by_user" in request.path else None
    assert answer(of_user(5, "fast")) == answer(of_user(5), stock) != []
    gateway.fault = lambda request: None
    check(of_user(5, "fast"), "target=by_user")
    spark.conf.unset("spark.turnout.indexes.enabled")


def files_under(folder):
    bucket = spark._jvm.org.apache.hadoop.fs.Path("s3a://lake/")
    files = bucket.getFileSystem(spark._jsc.hadoopConfiguration()).listFiles(bucket, True)
    paths = [files.next().getPath().toString() for _ in iter(files.hasNext, False)]
    return [path for path in paths if folder in path]


def write_and_erase():
    spark.sql(
        """MERGE INTO fast t USING (SELECT md5('5') AS request) s ON t.request = s.request
        WHEN MATCHED THEN UPDATE SET ms = -1"""
    )
    spark.sql("DELETE FROM fast WHERE request = md5('6')")
    assert [row.ms for row in answer("SELECT ms FROM fast WHERE request IN (md5('5'), md5('6'))")] == [-1]
    spark.sql("CALL turnout.maintain(table => 'fast')")
    assert {row.coverage for row in answer("CALL turnout.indexes(table => 'events')")} == {1}
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", False)
    spark.sql("CALL turnout.vacuum(table => 'fast', retain_hours => 0)")
    assert [row.matches for row in answer("CALL turnout.verify(table => 'fast')")] == [True, True]
    assert files_under("/by_user/")
    spark.sql("CALL turnout.remove_layout(table => 'fast', name => 'by_user', drop_data => true)")
    left = files_under("/by_user/")
    assert not left, left


def search_text():
    spark.sql("CREATE INDEX words ON events USING text (request)")
    check("SELECT id FROM events WHERE contains(request, substr(md5('7'), 9, 12))", "name=words")
    spark.sql("DROP INDEX words ON events")


def keep_sessions_apart():
    def session(key, secret):
        own = spark.newSession()
        # Or Hadoop itself would hand one session's client to the next.
        own.conf.set("fs.s3a.impl.disable.cache", True)
        own.conf.set("fs.s3a.bucket.lake.access.key", key)
        own.conf.set("fs.s3a.bucket.lake.secret.key", secret)
        return own

    queries = [lookup(1), lookup(1, "fast"), "SELECT max(id) FROM events"]
    for key in ["first", "second"]:
        own = session(key, f"made-up-{key}")
        requests = gateway.requests_in(lambda: [answer(query, own) for query in queries])
        assert {request.key for request in requests} == {key}, requests
    refused = session("second", "mistyped")
    for query in queries:
        try:
            answer(query, refused)
        except Exception as error:
            assert "403" in str(error), error
        else:
            raise AssertionError(f"Answered from a cache: {query}")


create("events")
spark.sql("CREATE INDEX by_user ON events (user)")
check(lookup(1), "access=fetch")
if runs:
    gateway.delay = 0.02
    time_beside_stock()
else:
    count_requests()
    overlap_fetches()
    search_text()
    spark.sql("CREATE TABLE fast USING proxy OPTIONS (targets = 'events', sync = 'immediate')")
    spark.sql("CALL turnout.add_layout(table => 'fast', name => 'by_user', sorted_by => 'user')")
    survive_faults()
    survive_an_outage_of_the_follower()
    keep_sessions_apart()
    write_and_erase()
print("all checks passed")
