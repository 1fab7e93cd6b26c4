package dev.turnout.rules.aggregate;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.turnout.support.Scalas;
import java.util.List;
import java.util.StringJoiner;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BindReferences;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeGenerator;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.expressions.codegen.JavaCode;
import org.apache.spark.sql.catalyst.expressions.package$;
import org.apache.spark.sql.execution.CodegenSupport;
import scala.collection.immutable.Seq;

/** Generates the code for rows whose values are in variables and fields. */
final class GeneratedRows {
  private GeneratedRows() {}

  static List<ExprCode> fields(CodegenContext context, List<Expression> like) {
    return like.stream()
        .map(
            value ->
                ExprCode.apply(
                    JavaCode.isNullGlobal(
                        context.addMutableState("boolean", "isNull", name -> "", true, true)),
                    JavaCode.global(
                        context.addMutableState(
                            CodeGenerator.javaType(value.dataType()),
                            "held",
                            name -> "",
                            true,
                            true),
                        value.dataType())))
        .toList();
  }

  /**
   * Returns code that evaluates all of {@code next} before it sets any field. A value that is not
   * primitive is copied, since it may point into a batch.
   */
  static String assign(CodegenSupport operator, List<ExprCode> fields, List<ExprCode> next) {
    StringJoiner code = new StringJoiner("\n").add(operator.evaluateVariables(Scalas.seq(next)));
    for (int i = 0; i < fields.size(); i++) {
      ExprCode field = fields.get(i);
      String form =
          field.value().isPrimitive()
              ? "%1$s = %2$s; %3$s = %4$s;"
              : "%1$s = %2$s; if (!%1$s && %3$s != %4$s) %3$s = (%5$s) InternalRow.copyValue(%4$s);";
      code.add(
          form.formatted(
              field.isNull(),
              next.get(i).isNull(),
              field.value(),
              next.get(i).value(),
              CodeGenerator.typeName(field.value().javaType())));
    }
    return code.toString();
  }

  static List<Expression> bound(List<Expression> trees, Iterable<Expression> row) {
    Seq<Attribute> columns = Scalas.seq(Streams.stream(row).map(Attribute.class::cast).toList());
    return Scalas.list(
        BindReferences.bindReferences(Scalas.seq(trees), package$.MODULE$.AttributeSeq(columns)));
  }

  static List<ExprCode> generate(
      CodegenContext context, List<Expression> trees, Iterable<ExprCode> row) {
    read(context, row);
    return trees.stream().map(tree -> tree.genCode(context)).toList();
  }

  static void read(CodegenContext context, Iterable<ExprCode> row) {
    context.INPUT_ROW_$eq(null);
    context.currentVars_$eq(Scalas.seq(Lists.newArrayList(row)));
  }
}
