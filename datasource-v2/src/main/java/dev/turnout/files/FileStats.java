package dev.turnout.files;

import static org.apache.spark.sql.catalyst.util.DateTimeConstants.MICROS_PER_DAY;
import static org.apache.spark.sql.catalyst.util.DateTimeConstants.MICROS_PER_MILLIS;
import static org.apache.spark.sql.catalyst.util.DateTimeConstants.MICROS_PER_MINUTE;
import static org.apache.spark.sql.catalyst.util.DateTimeConstants.MICROS_PER_SECOND;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.turnout.delta.DataFile;
import dev.turnout.delta.keys.DerivedKey;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * Reads one file's logged statistics into bounds that hold. Writers cut strings, floor timestamps
 * and round decimals, so many logged bounds must be widened before they can be believed.
 */
final class FileStats {
  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .build();

  /** Before this day, some writers count in the Julian calendar. */
  private static final long GREGORIAN_DAY = LocalDate.of(1583, 1, 1).toEpochDay();

  /** Before this instant, zone offsets had seconds, which some writers leave out. */
  private static final long WHOLE_MINUTE_OFFSETS =
      LocalDate.of(1972, 2, 1).toEpochDay() * MICROS_PER_DAY;

  /** The digits that survive a trip through a double. */
  private static final int DOUBLE_DIGITS = 15;

  private static final BigDecimal LARGEST_EXACT_DOUBLE = BigDecimal.valueOf(1L << 53);

  /** Where Delta cuts strings by default. */
  private static final int PREFIX_LENGTH = 32;

  private final boolean trusted;
  private final Map<String, String> tags;
  private final JsonNode root;
  private final long storedRows;
  private final long deletedRows;

  /** {@code trusted} is whether Spark wrote the file. */
  FileStats(DataFile file, boolean trusted) {
    this.trusted = trusted;
    tags = file.tags();
    root = parse(file.stats());
    storedRows = count(root.path("numRecords"));
    deletedRows = file.deletedCount();
  }

  private FileStats(FileStats same) {
    trusted = true;
    tags = same.tags;
    root = same.root;
    storedRows = same.storedRows;
    deletedRows = same.deletedRows;
  }

  /** Returns the same statistics, read as if Spark had written the file. */
  FileStats trusted() {
    return new FileStats(this);
  }

  /** Returns the number of live rows, or -1 if unknown. */
  long rows() {
    return storedRows < 0 ? -1 : storedRows - deletedRows;
  }

  Bounds bounds(StatsColumn column) {
    if (column.isDerived()) {
      return DerivedKey.boundsIn(tags, column.physicalPath().get(0), column.type())
          .map(ends -> new Bounds(ends.get(0), ends.get(1), Bounds.Trust.SKIPS, true, true, -1))
          .orElse(Bounds.UNKNOWN);
    }
    long nulls = count(at("nullCount", column));
    // Once rows are deleted, the statistics may describe rows that are gone.
    boolean tight = deletedRows == 0 && root.path("tightBounds").asBoolean(true);
    Key min = bound(at("minValues", column), column, false);
    Key max = bound(at("maxValues", column), column, true);
    if (min != null && max != null && min.compareTo(max) > 0) {
      return Bounds.UNKNOWN;
    }
    boolean onlyNulls = nulls >= 0 && nulls == storedRows;
    if (!trusted) {
      boolean noValue =
          onlyNulls && column.type().isOrdered() && at("minValues", column).isMissingNode();
      return new Bounds(min, max, Bounds.Trust.SKIPS, !noValue, true, nulls);
    }
    KeyType type = column.type();
    // Both bounds must be present, and a date of the Julian era gets no minimum.
    boolean verbatim =
        (type.isIntegral() || type.dataType() instanceof DateType) && min != null && max != null;
    return new Bounds(
        min,
        max,
        tight && verbatim ? Bounds.Trust.ANSWERS : Bounds.Trust.PROVES,
        !onlyNulls,
        nulls != 0,
        tight ? nulls : -1);
  }

  private static JsonNode parse(@Nullable String stats) {
    try {
      return stats == null ? MissingNode.getInstance() : JSON.readTree(stats);
    } catch (JsonProcessingException malformed) {
      return MissingNode.getInstance();
    }
  }

  private JsonNode at(String section, StatsColumn column) {
    JsonNode node = root.path(section);
    for (String name : column.physicalPath()) {
      node = node.path(name);
    }
    return node;
  }

  private static long count(JsonNode node) {
    return node.isIntegralNumber() ? node.longValue() : -1;
  }

  private @Nullable Key bound(JsonNode node, StatsColumn column, boolean upper) {
    if (!column.hasBounds() || !(node.isNumber() || node.isTextual())) {
      return null;
    }
    KeyType type = column.type();
    String text = node.asText();
    try {
      if (type.dataType() instanceof DateType) {
        return gregorian(LocalDate.parse(text).toEpochDay(), GREGORIAN_DAY, upper);
      }
      if (type.isTimestamp()) {
        return timestamp(text, type, upper);
      }
      return switch (type.kind()) {
        case BYTE, SHORT, INT, LONG, SMALL_DECIMAL, LARGE_DECIMAL ->
            number(new BigDecimal(text), type, upper);
        // Other writers leave NaN, the greatest value, out of a maximum.
        case FLOAT -> upper && !trusted ? null : type.encode(Float.parseFloat(text));
        case DOUBLE -> upper && !trusted ? null : type.encode(Double.parseDouble(text));
        case STRING -> node.isTextual() ? string(text, upper) : null;
        case BOOLEAN, BINARY, OPAQUE -> null;
      };
    } catch (DateTimeException | NumberFormatException | ArithmeticException unreadable) {
      return null;
    }
  }

  private @Nullable Key timestamp(String text, KeyType type, boolean upper) {
    long micros;
    long doubt = trusted ? 0 : MICROS_PER_SECOND;
    if (type.dataType() instanceof TimestampType) {
      micros = DateTimeUtils.instantToMicros(OffsetDateTime.parse(text).toInstant());
      doubt = micros < WHOLE_MINUTE_OFFSETS ? MICROS_PER_MINUTE : doubt;
    } else {
      // A column widened from DATE keeps its old text.
      micros =
          DateTimeUtils.localDateTimeToMicros(
              text.contains("T")
                  ? LocalDateTime.parse(text)
                  : LocalDate.parse(text).atStartOfDay());
    }
    long widened =
        upper
            ? Math.addExact(micros, doubt + MICROS_PER_MILLIS - 1)
            : Math.subtractExact(micros, doubt);
    return gregorian(widened, GREGORIAN_DAY * MICROS_PER_DAY, upper);
  }

  private static @Nullable Key gregorian(long value, long firstReliable, boolean upper) {
    return value >= firstReliable || upper ? new Key.Num(Math.max(value, firstReliable)) : null;
  }

  /** The bound of a number that may have passed through a double, or been cut to a long. */
  private @Nullable Key number(BigDecimal value, KeyType type, boolean upper) {
    boolean whole = type.isIntegral();
    if (whole && (trusted || value.abs().compareTo(LARGEST_EXACT_DOUBLE) < 0)) {
      return new Key.Num(value.longValueExact());
    }
    BigDecimal limit = BigDecimal.valueOf(upper ? Long.MAX_VALUE : Long.MIN_VALUE);
    if (value.compareTo(limit) == 0) {
      return null;
    }
    int scale = whole ? 0 : type.scale();
    BigDecimal doubt =
        whole || ((DecimalType) type.dataType()).precision() > DOUBLE_DIGITS
            ? value.abs().movePointLeft(DOUBLE_DIGITS).setScale(scale, RoundingMode.HALF_UP)
            : BigDecimal.ZERO;
    BigDecimal widened =
        upper
            ? value.add(doubt).setScale(scale, RoundingMode.CEILING)
            : value.subtract(doubt).setScale(scale, RoundingMode.FLOOR);
    return whole
        ? new Key.Num(widened.longValueExact())
        : type.encodeUnscaled(widened.unscaledValue());
  }

  /**
   * Returns a safe bound for a logged string. A maximum may be a bare prefix. U+FFFD stands for
   * malformed bytes, and older Delta padded with it after a cut that could halve a surrogate pair.
   * Other writers may order by UTF-16, or pad.
   */
  private Key string(String text, boolean upper) {
    int end = 0;
    while (end < text.length() && isReliable(text.codePointAt(end))) {
      end += Character.charCount(text.codePointAt(end));
    }
    boolean cut = end < text.length();
    // What is left of half a pair reads as a question mark.
    String prefix = cut ? StringUtils.removeEnd(text.substring(0, end), "?") : text;
    Key.Bytes key = Key.Bytes.of(prefix);
    return upper && (cut || !trusted || text.length() >= PREFIX_LENGTH)
        ? Bounds.padded(key.value())
        : key;
  }

  private boolean isReliable(int character) {
    return character < Character.MIN_SURROGATE
        || (trusted && character > Character.MAX_SURROGATE && character != 0xFFFD);
  }
}
