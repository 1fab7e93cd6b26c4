package dev.turnout;

import com.google.common.base.Suppliers;
import dev.turnout.catalyst.Internals;
import dev.turnout.config.Installed;
import dev.turnout.support.Scalas;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.Analyzer;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;

/**
 * Gives a session with Hive support the hint-resolution rules that Spark leaves out of its analyzer
 * before 4.1.4. Every name passes through the parser before it is analysed, so the parser's first
 * use is the moment to add them.
 */
final class HiveHintRules {
  private HiveHintRules() {}

  static boolean mayBeMissing() {
    return Installed.spark().matches("4\\.(0\\..*|1\\.[0-3](\\D.*)?)");
  }

  static ParserInterface addingOnFirstUse(
      SparkSession session, ParserInterface parser, List<Rule<LogicalPlan>> rules) {
    return new ForwardingParser(
        Suppliers.memoize(
            () -> {
              Analyzer analyzer = session.sessionState().analyzer();
              if (analyzer.hintResolutionRules().isEmpty()) {
                Internals.setHintRules(analyzer, Scalas.seq(rules));
              }
              return parser;
            }));
  }
}
