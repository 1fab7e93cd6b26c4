package dev.turnout.terms;

import com.google.common.collect.Lists;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.util.List;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.execution.streaming.Sink;

/**
 * A map has a term for each key, and another for the key together with its value. A value that is
 * NULL, or of a type that does not sort, gives only the first.
 */
public record MapTerms(KeyType keys, KeyType values) implements Tokenizer {
  @Override
  public boolean split(Object value, Sink sink) {
    MapData map = (MapData) value;
    if (map.numElements() > MAX_MEMBERS) {
      return false;
    }
    for (int at = 0; at < map.numElements(); at++) {
      Key key = keys.encode(map.keyArray().get(at, keys.dataType()));
      termOf(key).giveTo(sink);
      if (values.isOrdered() && !map.valueArray().isNullAt(at)) {
        termOf(key, values.encode(map.valueArray().get(at, values.dataType()))).giveTo(sink);
      }
    }
    return true;
  }

  /** Returns the terms of the maps that have one of some keys. */
  public static Domain having(List<Key> keys) {
    return Domain.of(Lists.transform(keys, key -> termOf(key).key()));
  }

  /** Returns the terms of the maps that give a key one of some values. */
  public static Domain mapping(Key key, List<Key> values) {
    return Domain.of(Lists.transform(values, value -> termOf(key, value).key()));
  }

  private static MemberTerm termOf(Key key) {
    return new MemberTerm(MemberTerm.Group.MAP_KEY).number(key.fingerprint());
  }

  private static MemberTerm termOf(Key key, Key value) {
    return new MemberTerm(MemberTerm.Group.MAP_ENTRY).number(key.fingerprint()).value(value);
  }
}
