package dev.turnout.delta.small;

import dev.turnout.delta.DataFile;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaOperations;
import org.apache.spark.sql.delta.actions.FileAction;
import org.apache.spark.sql.delta.commands.UpdateCommand;
import scala.Tuple3;
import scala.collection.immutable.Seq;

/** The part of a {@link SmallChange} that is particular to UPDATE. */
final class SmallUpdate extends SmallChange {
  private final UpdateCommand command;

  SmallUpdate(SparkSession spark, UpdateCommand command, Expression condition) {
    super(
        spark,
        command,
        command.tahoeFileIndex().deltaLog(),
        command.catalogTable(),
        command.target(),
        condition);
    this.command = command;
  }

  @Override
  DeltaOperations.Operation operation() {
    return new DeltaOperations.Update(command.condition());
  }

  @Override
  boolean recordsEmptyChange() {
    return true;
  }

  @Override
  List<FileAction> change(SmallTransaction transaction, TouchedFiles touched) {
    boolean copies = !command.shouldWritePersistentDeletionVectors(spark, transaction);
    Tuple3<Dataset<Row>, Seq<Attribute>, Seq<Expression>> old =
        rowsOf(transaction, touched, command.updateExpressions());
    String chosen = UpdateCommand.CONDITION_COLUMN_NAME();
    Dataset<Row> marked = old._1().withColumn(chosen, ExpressionUtils.column(condition));
    List<FileAction> actions =
        write(
            transaction,
            UpdateCommand.withUpdatedColumns(
                old._2(),
                old._3(),
                condition,
                counted(copies ? marked : marked.filter(marked.col(chosen))),
                UpdateCommand.shouldOutputCdc(transaction)),
            touched);
    actions.addAll(copies ? removalOf(touched) : deleteByVectors(touched));
    set("numUpdatedRows", touched.changedRows());
    // Delta counts a file with a new vector as removed, and the change feed's bytes too.
    set("numRemovedFiles", touched.files().size());
    set(
        "numRemovedBytes",
        get("changeFileBytes") + (copies ? DataFile.totalBytes(touched.files()) : 0));
    return actions;
  }
}
