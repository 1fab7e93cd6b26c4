package dev.turnout.domain;

import java.time.LocalDate;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.jspecify.annotations.Nullable;

/** Writes constraints as EXPLAIN shows them, such as {@code trace_id in {['a3', 'a7')}}. */
public final class RangeText {
  private static final int MAX_ITEMS = 6;

  private RangeText() {}

  public static String of(Constraint constraint) {
    if (constraint.equals(Constraint.FALSE)) {
      return "none";
    }
    if (constraint instanceof Constraint.Within within) {
      return within.column() + " in {" + of(within.domain(), within.column().type()) + "}";
    }
    if (constraint instanceof Constraint.Holds holds) {
      return holds.column() + " has {" + holds.pattern().text() + "}";
    }
    if (constraint instanceof Constraint.AllOf all) {
      List<Constraint> parts = all.parts().stream().filter(Constraint::isSelective).toList();
      return parts.isEmpty() ? "all" : abridge(parts, RangeText::of, " and ");
    }
    return "(" + abridge(((Constraint.AnyOf) constraint).parts(), RangeText::of, " or ") + ")";
  }

  private static String of(Domain domain, KeyType type) {
    Domain possible =
        type.isOrdered() && !type.usesBytes()
            ? domain.intersect(
                Domain.between(new Key.Num(type.least()), new Key.Num(type.greatest())))
            : domain;
    String ranges = abridge(possible.ranges(), range -> of(range, type), ", ");
    return domain.hasNull() ? (ranges.isEmpty() ? "NULL" : "NULL, " + ranges) : ranges;
  }

  private static String of(Domain.Range range, KeyType type) {
    Key from = range.from();
    Key until = range.until();
    if (from != null && range.isPoint()) {
      return of(from, type);
    }
    String low;
    if (from == null || (from instanceof Key.Num num && num.value() <= type.least())) {
      low = "(-inf";
    } else {
      Key before = predecessor(from, type);
      low = before != null && !type.isIntegral() ? "(" + of(before, type) : "[" + of(from, type);
    }
    if (until == null || (until instanceof Key.Num num && num.value() > type.greatest())) {
      return low + ", +inf)";
    }
    Key last = predecessor(until, type);
    return low + ", " + (last != null ? of(last, type) + "]" : of(until, type) + ")");
  }

  /** The key just before an edge, where that is likelier to be the one that the user wrote. */
  private static @Nullable Key predecessor(Key edge, KeyType type) {
    if (edge instanceof Key.Bytes bytes) {
      int last = bytes.value().length - 1;
      Key shorter = new Key.Bytes(Arrays.copyOf(bytes.value(), last));
      // A large decimal's own last byte may be zero.
      return bytes.value()[last] == 0 && !type.encode(type.decode(shorter)).equals(edge)
          ? shorter
          : null;
    }
    Key before = new Key.Num(((Key.Num) edge).value() - 1);
    return type.isIntegral() || of(before, type).length() < of(edge, type).length() ? before : null;
  }

  private static String of(Key key, KeyType type) {
    Object value = type.decode(key);
    if (type.dataType() instanceof DateType) {
      return LocalDate.ofEpochDay((Integer) value).toString();
    }
    if (type.dataType() instanceof TimestampType) {
      return DateTimeUtils.microsToInstant((Long) value).toString();
    }
    if (type.dataType() instanceof TimestampNTZType) {
      return DateTimeUtils.microsToLocalDateTime((Long) value).toString();
    }
    return switch (type.kind()) {
      case STRING -> "'" + value.toString().replace("\n", "\\n").replace("\r", "\\r") + "'";
      case BINARY -> "X'" + HexFormat.of().formatHex((byte[]) value) + "'";
      default -> value.toString();
    };
  }

  private static <T> String abridge(List<T> items, Function<T, String> text, String separator) {
    String shown = items.stream().limit(MAX_ITEMS).map(text).collect(Collectors.joining(separator));
    int hidden = items.size() - MAX_ITEMS;
    return hidden > 0 ? shown + separator + "... " + hidden + " more" : shown;
  }
}
