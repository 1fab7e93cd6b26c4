package dev.turnout;

import dev.turnout.analysis.RefuseVacuum;
import dev.turnout.config.Feature;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/** The entry point: name this class in {@code spark.sql.extensions}, beside Delta's. */
public final class TurnoutExtension implements SparkSessionExtensionsProvider {
  /** Injects the rules, which are loaded only once the versions are known to link. Never fails. */
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    Startup.checkOnce();
    if (Feature.CORE.isOn()) {
      Wiring.inject(extensions);
    } else {
      Standby.inject(extensions);
    }
    if (!Feature.ERASURE.isOn()) {
      extensions.injectCheckRule(RefuseVacuum::new);
    }
    return BoxedUnit.UNIT;
  }
}
