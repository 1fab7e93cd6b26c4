package dev.turnout.delta.small;

import dev.turnout.delta.DataFile;
import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.delta.DeltaOperations;
import org.apache.spark.sql.delta.actions.FileAction;
import org.apache.spark.sql.delta.commands.DeleteCommand;
import org.apache.spark.sql.delta.commands.UpdateCommand;
import org.apache.spark.sql.delta.commands.cdc.CDCReader;

/** The part of a {@link SmallChange} that is particular to DELETE. */
final class SmallDelete extends SmallChange {
  private final DeleteCommand command;

  SmallDelete(SparkSession spark, DeleteCommand command, Expression condition) {
    super(spark, command, command.deltaLog(), command.catalogTable(), command.target(), condition);
    this.command = command;
  }

  @Override
  DeltaOperations.Operation operation() {
    return new DeltaOperations.Delete(Scalas.seqOf(condition));
  }

  @Override
  boolean recordsEmptyChange() {
    return false;
  }

  @Override
  List<FileAction> change(SmallTransaction transaction, TouchedFiles touched) {
    set("numDeletedRows", touched.changedRows());
    if (command.shouldWritePersistentDeletionVectors(spark, transaction)) {
      return deleteByVectors(touched);
    }
    Dataset<Row> rows = counted(rowsOf(transaction, touched, Scalas.seqOf())._1());
    Expression stays = new Not(new EqualNullSafe(condition, Literal.TrueLiteral()));
    Dataset<Row> written =
        UpdateCommand.shouldOutputCdc(transaction)
            ? rows.withColumn(
                CDCReader.CDC_TYPE_COLUMN_NAME(),
                ExpressionUtils.column(
                    new If(stays, CDCReader.CDC_TYPE_NOT_CDC(), CDCReader.CDC_TYPE_DELETE())))
            : rows.filter(ExpressionUtils.column(stays));
    set("numRemovedFiles", touched.files().size());
    set("numRemovedBytes", DataFile.totalBytes(touched.files()));
    set(
        "numDeletionVectorsRemoved",
        touched.files().stream().filter(file -> file.deletedRows() != null).count());
    List<FileAction> actions = write(transaction, written, touched);
    actions.addAll(0, removalOf(touched));
    return actions;
  }
}
