package dev.turnout.delta;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.turnout.support.Scalas;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.parser.CatalystSqlParser;
import org.junit.jupiter.api.Test;

class KeyGrammarTest {
  private static Optional<String> objection(String key) {
    assertTrue(KeyGrammar.isSafeToParse(key), key);
    return KeyGrammar.objectionTo(Scalas.io(() -> new CatalystSqlParser().parseExpression(key)));
  }

  private static String nested(String opening, String core, String closing, int depth) {
    return opening.repeat(depth) + core + closing.repeat(depth);
  }

  @Test
  void everydayKeysAreRecognised() {
    for (String key :
        List.of(
            "`col-3e123456-aaaa`.x",
            "LOWER(trim(email))",
            "attrs['order']",
            "a || '-' || b",
            "CAST(n AS INT) + 1",
            "variant_get(v, '$.n', 'bigint')",
            "lpad(zip, 5, '0')",
            "round(price, -2)",
            "CASE k WHEN 1 THEN a ELSE b END",
            "n BETWEEN 1 AND 2",
            "extract(YEAR FROM ts)",
            "substring(s FROM 2 FOR 3)",
            "position('@' IN s)",
            "s LIKE 'a%' OR s RLIKE 'b' AND s IS NOT NULL",
            "split(s, '@')[1]",
            "id >> 4",
            "-id DIV 7",
            "format_string('%05d-%s', id, s)",
            "concat_ws('|', a, b, c)",
            "parse_url(url, 'QUERY', 'id')",
            "ts + INTERVAL 1 DAY",
            nested("nvl(", "a", ", b)", 8),
            "regexp_replace(s, '[^0-9]', '')",
            nested("replace(", "phone", ", '-', '')", 8))) {
      assertEquals(Optional.empty(), objection(key), key);
    }
  }

  @Test
  void queriesForeignCodeAndHiddenSettingsAreRefused() {
    for (String key :
        List.of(
            "(SELECT 1)",
            "id IN (SELECT 1)",
            "EXISTS (SELECT 1)",
            "reflect('java.lang.Thread', 'sleep', id)",
            "db.lower(s)",
            "mine(s)",
            "to_json(s)",
            "format_string('%1$tH', id)",
            "IDENTIFIER('a' || 'b')(s)",
            "max(id) OVER ()",
            "transform(xs, x -> x)",
            "current_user()",
            "*",
            ":parameter")) {
      assertTrue(objection(key).isPresent(), key);
    }
  }

  @Test
  void keysThatCouldTakeTheHeapOrTheProcessorAreRefused() {
    for (String key :
        List.of(
            "repeat('x', 2000000000)",
            "repeat(s, id)",
            "lpad(s, 1 + 99999999)",
            "round(1BD, -999999999)",
            "format_string('%999999999d', id)",
            "regexp_extract('aaaaaaaaaaaaaaaaaaaa', '(a+)+b')",
            "s || parse_url('http://a/?aaaaaaaaaaaaaaaaaaaa', 'QUERY', '(.*a){20}b')",
            nested("repeat(", "'x'", ", 1000)", 3),
            nested("hex(", "'x'", ")", 30),
            nested("replace(", "'a'", ", 'a', 'aaaaaaaaaa')", 9),
            nested("nvl(", "s", ", 'x')", 30),
            nested("nullif(", "s", ", 1)", 20),
            nested("CASE ", "k", " WHEN 1 THEN 1 WHEN 2 THEN 2 END", 12))) {
      assertTrue(objection(key).isPresent(), key);
    }
    for (String text :
        List.of(
            "1e99999999BD",
            "concat(s, '${env:HOME}')",
            nested("(", "a", ")", 40),
            "a+".repeat(600) + "a",
            "'" + "x".repeat(9_000) + "'")) {
      assertFalse(KeyGrammar.isSafeToParse(text), text);
    }
  }
}
