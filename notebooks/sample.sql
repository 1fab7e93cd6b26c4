-- The tables that the examples in the README and in docs/ run on.

-- A million events over 116 days, in time order and 20 files. A trace has 10, and a user 50.
CREATE OR REPLACE TABLE events USING delta TBLPROPERTIES (delta.enableDeletionVectors = true) AS
SELECT
  id,
  timestamp_seconds(1735689600 + id * 10) AS ts,
  id DIV 10 AS trace_id,
  id * 7919 % 20000 AS user_id,
  concat('User', id * 7919 % 20000, '@example.com') AS email,
  concat('service-', id % 7) AS service,
  IF(id % 101 = 0, 500, 200) AS status,
  CAST(pmod(hash(id), 2000) AS INT) AS ms,
  concat('request ', md5(string(id)), IF(id % 50000 = 7, ' failed: Connection reset by peer', ' ok')) AS message,
  array('prod', concat('host-', id % 40000)) AS tags
FROM range(0, 1000000, 1, 20);

CREATE OR REPLACE TABLE alerts USING delta AS SELECT id * 30011 AS trace_id FROM range(0, 3, 1, 1);

CREATE OR REPLACE TABLE erased USING delta AS SELECT 7L AS user_id;
