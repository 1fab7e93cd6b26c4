-- An expression's value can depend on a setting that nothing in its text names.
CREATE TABLE hs USING delta AS
SELECT id, named_struct('at', timestamp_seconds(id * 86400)) AS s, array(timestamp_seconds(id * 86400)) AS times,
  named_struct('a', id, 'n', IF(id % 2 = 0, NULL, id)) AS j
FROM range(0, 40, 1, 2);
CALL turnout.add_index(table => 'hs', name => 'of_struct', keys => 'md5(cast(s AS string))');
CALL turnout.add_index(table => 'hs', name => 'of_array', keys => 'string(times)');
--> error to_json
CREATE INDEX of_json ON hs (md5(to_json(j)));
--> plan name=of_struct
--> row 1
SELECT id FROM hs WHERE md5(cast(s AS string)) = md5('{1970-01-02 00:00:00}');
SET TIME ZONE 'Asia/Tokyo';
--> row 1
SELECT id FROM hs WHERE md5(cast(s AS string)) = md5('{1970-01-02 09:00:00}');
--> row 1
SELECT id FROM hs WHERE string(times) = '[1970-01-02 09:00:00]';
SET TIME ZONE 'UTC';
SET spark.sql.jsonGenerator.ignoreNullFields = false;
--> row 2
SELECT id FROM hs WHERE md5(to_json(j)) = md5('{"a":2,"n":null}');
