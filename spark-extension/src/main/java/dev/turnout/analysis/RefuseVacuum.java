package dev.turnout.analysis;

import dev.turnout.config.Feature;
import dev.turnout.delta.TableCredentials;
import dev.turnout.delta.storage.TableStorage;
import dev.turnout.errors.SetupError;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/**
 * Stands in for {@link EraseWithVacuum} where that cannot run. It fails the VACUUM of a table that
 * may have an index or a follower, before anything is deleted. It loads without Delta.
 */
public final class RefuseVacuum extends AbstractFunction1<LogicalPlan, BoxedUnit> {
  private final SparkSession session;

  public RefuseVacuum(SparkSession session) {
    this.session = session;
  }

  @Override
  public BoxedUnit apply(LogicalPlan plan) {
    if (plan.nodeName().startsWith("Vacuum") && !isDryRun(plan) && mayHaveCopies(plan)) {
      throw new SetupError(
          "VACUUM would leave deleted rows in this table's indexes or followers, since Turnout cannot erase them here. "
              + Feature.ERASURE.whyOff().orElseThrow());
    }
    return BoxedUnit.UNIT;
  }

  private static boolean isDryRun(LogicalPlan vacuum) {
    int at = vacuum.productElementNames().indexOf("dryRun");
    return at >= 0 && Boolean.TRUE.equals(vacuum.productElement(at));
  }

  /**
   * Whether the table may have an index or a follower. An index's definition and a proxy's note are
   * both in the table's hidden folder, so an empty folder rules them out.
   */
  private boolean mayHaveCopies(LogicalPlan vacuum) {
    if (vacuum.children().isEmpty()
        || !(vacuum.children().head() instanceof ResolvedTable named)
        || (Feature.CORE.isOn() && vacuum.getTagValue(EraseWithVacuum.PROXY).isDefined())) {
      return true;
    }
    String location = named.table().properties().get(TableCatalog.PROP_LOCATION);
    if (location == null) {
      return true;
    }
    Configuration conf =
        TableCredentials.of(named.table()).orElseGet(session.sessionState()::newHadoopConf);
    Path hidden = new Path(location, TableStorage.HIDDEN_FOLDER);
    try {
      return hidden.getFileSystem(conf).listStatus(hidden).length > 0;
    } catch (FileNotFoundException none) {
      return false;
    } catch (IOException unknown) {
      throw new UncheckedIOException(unknown);
    }
  }
}
