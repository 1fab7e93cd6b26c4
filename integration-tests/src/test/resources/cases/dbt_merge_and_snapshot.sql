-- The shapes of statement that dbt's Spark adapter sends for an incremental model with the merge strategy, and for a snapshot.
SET spark.sql.files.maxRecordsPerFile=2;
CREATE TABLE dbt_orders USING delta AS SELECT id, id % 2 AS shop, 'new' AS status FROM range(0, 6, 1, 1);
CREATE OR REPLACE TEMPORARY VIEW dbt_orders__dbt_tmp AS SELECT * FROM VALUES (1L, 1L, 'paid'), (4L, 0L, 'paid'), (9L, 1L, 'new') AS v(id, shop, status);
--> row 3 | 2 | 0 | 1
merge into dbt_orders as DBT_INTERNAL_DEST
  using dbt_orders__dbt_tmp as DBT_INTERNAL_SOURCE
  on DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id
  when matched then update set *
  when not matched then insert *;
-- With incremental predicates, a key of two columns and merge_update_columns.
--> row 3 | 2 | 0 | 1
merge into dbt_orders as DBT_INTERNAL_DEST
  using dbt_orders__dbt_tmp as DBT_INTERNAL_SOURCE
  on (DBT_INTERNAL_DEST.id > 1) and (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id) and (DBT_INTERNAL_SOURCE.shop = DBT_INTERNAL_DEST.shop)
  when matched then update set status = DBT_INTERNAL_SOURCE.status
  when not matched then insert *;
-- Without a unique key.
--> row 3 | 0 | 0 | 3
merge into dbt_orders as DBT_INTERNAL_DEST
  using dbt_orders__dbt_tmp as DBT_INTERNAL_SOURCE
  on FALSE
  when matched then update set *
  when not matched then insert *;
--> row 11 | 5
SELECT count(*), count_if(status = 'paid') FROM dbt_orders;

-- A snapshot's staging view reads the snapshot itself.
CREATE TABLE dbt_snap USING delta AS SELECT id, 'new' AS status, md5(concat(id, '|1')) AS dbt_scd_id, 1 AS dbt_updated_at, 1 AS dbt_valid_from, int(NULL) AS dbt_valid_to FROM range(0, 6, 1, 1);
CREATE VIEW dbt_snap__dbt_tmp AS
  WITH source_data AS (SELECT *, md5(concat(id, '|2')) AS dbt_scd_id, 2 AS dbt_updated_at FROM VALUES (1L, 'paid'), (2L, 'new'), (7L, 'new') AS v(id, status)),
  snapshotted_data AS (SELECT * FROM dbt_snap WHERE dbt_valid_to IS NULL)
  SELECT 'insert' AS dbt_change_type, s.*, 2 AS dbt_valid_from, int(NULL) AS dbt_valid_to
  FROM source_data s LEFT JOIN snapshotted_data d ON d.id = s.id WHERE d.id IS NULL OR d.status != s.status
  UNION ALL
  SELECT 'update', s.id, s.status, d.dbt_scd_id, 2, 2, 2
  FROM source_data s JOIN snapshotted_data d ON d.id = s.id WHERE d.status != s.status;
--> row 3 | 1 | 0 | 2
merge into dbt_snap as DBT_INTERNAL_DEST
  using dbt_snap__dbt_tmp as DBT_INTERNAL_SOURCE
  on DBT_INTERNAL_SOURCE.dbt_scd_id = DBT_INTERNAL_DEST.dbt_scd_id
  when matched and DBT_INTERNAL_DEST.dbt_valid_to is null and DBT_INTERNAL_SOURCE.dbt_change_type in ('update', 'delete')
    then update set dbt_valid_to = DBT_INTERNAL_SOURCE.dbt_valid_to
  when not matched and DBT_INTERNAL_SOURCE.dbt_change_type = 'insert'
    then insert *;
--> row 1 | new | 1 | 2
--> row 1 | paid | 2 | NULL
--> row 2 | new | 1 | NULL
--> row 7 | new | 2 | NULL
SELECT id, status, dbt_valid_from, dbt_valid_to FROM dbt_snap WHERE id IN (1, 2, 7);
