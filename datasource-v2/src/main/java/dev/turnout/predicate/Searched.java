package dev.turnout.predicate;

import dev.turnout.catalyst.Nodes;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Lower;
import org.apache.spark.sql.catalyst.expressions.Upper;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.types.DataType;

/**
 * Marks a value whose terms an index holds. As a computed key it is thus told apart from the value
 * itself, which another index may sort.
 */
public final class Searched extends Nodes.Scalar {
  private static final long serialVersionUID = 1L;

  private final Expression value;

  public Searched(Expression value) {
    super(value);
    this.value = value;
  }

  /**
   * Returns the value under any changes of case and the padding of a CHAR, which leave a text's
   * words as they are.
   */
  public static Expression bare(Expression value) {
    return value instanceof Lower
            || value instanceof Upper
            || (value instanceof StaticInvoke call && call.functionName().equals("readSidePadding"))
        ? bare(value.children().head())
        : value;
  }

  @Override
  public Object eval(InternalRow row) {
    return value.eval(row);
  }

  @Override
  public DataType dataType() {
    return value.dataType();
  }
}
