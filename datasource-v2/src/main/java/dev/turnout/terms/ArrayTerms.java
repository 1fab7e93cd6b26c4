package dev.turnout.terms;

import com.google.common.collect.Lists;
import dev.turnout.domain.Domain;
import dev.turnout.domain.Key;
import dev.turnout.domain.KeyType;
import java.util.List;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.execution.streaming.Sink;

/** An array has a term for each element that is not NULL. */
public record ArrayTerms(KeyType elements) implements Tokenizer {
  @Override
  public boolean split(Object value, Sink sink) {
    ArrayData array = (ArrayData) value;
    if (array.numElements() > MAX_MEMBERS) {
      return false;
    }
    for (int at = 0; at < array.numElements(); at++) {
      if (!array.isNullAt(at)) {
        termOf(elements.encode(array.get(at, elements.dataType()))).giveTo(sink);
      }
    }
    return true;
  }

  /** Returns the terms of the arrays that hold one of some elements. */
  public static Domain holding(List<Key> elements) {
    return Domain.of(Lists.transform(elements, element -> termOf(element).key()));
  }

  private static MemberTerm termOf(Key element) {
    return new MemberTerm(MemberTerm.Group.ELEMENT).value(element);
  }
}
