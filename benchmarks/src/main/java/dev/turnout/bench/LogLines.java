package dev.turnout.bench;

import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.StringUtils;

/**
 * A table of log lines in time order and 64 files.
 *
 * <p>A message has eight of 50,000 words by Zipf's law, a duration and a unique id. One in 20 has
 * twelve Han characters in place of the words. A line also has three tags, a map and a VARIANT.
 */
final class LogLines {
  /** The lines with {@link #PHRASE}, which half of them start with {@link #OTHER_START}. */
  private static final int PHRASES = 100;

  private static final int HOSTS = 100_000;
  private static final List<String> WORDS = words();

  /** About one line in 100 has this word. */
  static final String ONE_PER_CENT = WORDS.get(69);

  /** Each of these words is in 20,000 lines or more of 10 million. */
  static final List<String> PHRASE =
      List.of(WORDS.get(40), WORDS.get(300), WORDS.get(12), WORDS.get(90));

  static final String OTHER_START = WORDS.get(150);

  private LogLines() {}

  private static List<String> words() {
    Random random = new Random(1);
    return IntStream.range(0, 50_000)
        .mapToObj(
            rank ->
                random
                    .ints(rank < 10 ? 3 : 5 + random.nextInt(5), 'a', 'z' + 1)
                    .mapToObj(Character::toString)
                    .collect(Collectors.joining()))
        .toList();
  }

  static String in(Bench bench, Tables tables) {
    return tables.table(
        "logs",
        name ->
            bench.stock.sql(
                "CREATE TABLE %s USING delta AS %s".formatted(name, select(tables.rows()))));
  }

  /** The id in the line of that number. */
  static String id(long line) {
    return DigestUtils.md5Hex(String.valueOf(line));
  }

  private static String select(long rows) {
    List<String> han =
        IntStream.range(0x4E00, 0x4E00 + 3_000).mapToObj(Character::toString).toList();
    return """
        SELECT id, timestamp_micros(1735689600000000 + id * 400000) AS ts,
          concat(CASE id %% %d WHEN 17 THEN '%s ' WHEN 18 THEN '%s %s ' ELSE '' END,
            IF(id %% 20 = 3, %s, %s), ' took ', pmod(xxhash64(id, -1), 10000), ' ms id=', md5(string(id))) AS message,
          array(concat('env-', id %% 3), concat('svc-', pmod(xxhash64(id, -2), 200)), concat('host-', pmod(xxhash64(id, -3), %d))) AS tags,
          map('region', concat('r', id %% 8), 'order', concat('o', pmod(xxhash64(id, -4), %d))) AS attrs,
          to_variant_object(named_struct('user', named_struct('id', pmod(xxhash64(id, -5), %d)), 'status', IF(id %% 50 = 0, 500, 200))) AS v
        FROM range(0, %d, 1, 64)"""
        .formatted(
            rows / PHRASES,
            StringUtils.capitalize(String.join(" ", PHRASE)),
            OTHER_START,
            String.join(" ", PHRASE.subList(1, PHRASE.size())),
            drawn(han, 12, ""),
            drawn(WORDS, 8, " "),
            HOSTS,
            rows / 10,
            rows / 10,
            rows);
  }

  /** Returns the SQL for so many words, of which the one of rank r comes with a chance near 1/r. */
  private static String drawn(List<String> words, int count, String separator) {
    return IntStream.range(0, count)
        .mapToObj(
            draw ->
                "split('%s', ' ')[int(pow(%d, pmod(xxhash64(id, %d), 1000000) / 1e6)) - 1]"
                    .formatted(String.join(" ", words), words.size(), draw))
        .collect(Collectors.joining(", ", "concat_ws('" + separator + "', ", ")"));
  }
}
