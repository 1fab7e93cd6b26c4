package dev.turnout.catalyst;

import com.google.common.collect.MapMaker;
import dev.turnout.support.Scalas;
import java.security.CodeSource;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.Analyzer;
import org.apache.spark.sql.catalyst.optimizer.Optimizer;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;

/** The rules that extensions other than Delta and Turnout have added to a session. */
public final class Extensions {
  /** Delta and Turnout are known by package, since an application may bundle them in any jar. */
  private static final List<String> KNOWN_PACKAGES =
      List.of("dev.turnout.", "io.delta.", "org.apache.spark.sql.delta.");

  /** Spark's rules are known by their jar, since third parties use Spark's packages too. */
  private static final String SPARK_JAR = ".*[/_]spark-(sql|catalyst|hive|connect)[-_][^/]*\\.jar";

  private static final Map<SparkSession, Boolean> HAS_OTHERS = new MapMaker().weakKeys().makeMap();

  private Extensions() {}

  /** False promises that no other extension's rule sees the session's logical plans. */
  public static boolean hasOthers(SparkSession session) {
    Boolean known = HAS_OTHERS.get(session);
    if (known == null) {
      Analyzer analyzer = session.sessionState().analyzer();
      known =
          Stream.of(
                      analyzer.hintResolutionRules(),
                      analyzer.extendedResolutionRules(),
                      analyzer.postHocResolutionRules(),
                      analyzer.extendedCheckRules())
                  .anyMatch(rules -> rules.exists(Extensions::isOthers))
              || !optimizerRules(session).isEmpty();
      HAS_OTHERS.put(session, known);
    }
    return known;
  }

  /** Whether another extension may replace physical operators, as Comet does. */
  public static boolean hasColumnarRules(SparkSession session) {
    return session.sessionState().columnarRules().exists(Extensions::isOthers);
  }

  /** The other extensions' optimizer rules, in the order in which Spark first runs them. */
  public static List<Rule<LogicalPlan>> optimizerRules(SparkSession session) {
    Optimizer optimizer = session.sessionState().optimizer();
    return Stream.of(
            optimizer.extendedOperatorOptimizationRules(),
            optimizer.preCBORules(),
            session.sessionState().experimentalMethods().extraOptimizations())
        .flatMap(rules -> Scalas.<Rule<LogicalPlan>>list(rules).stream())
        .filter(Extensions::isOthers)
        .toList();
  }

  private static boolean isOthers(Object rule) {
    CodeSource jar = rule.getClass().getProtectionDomain().getCodeSource();
    return KNOWN_PACKAGES.stream().noneMatch(rule.getClass().getName()::startsWith)
        && (jar == null || !String.valueOf(jar.getLocation()).matches(SPARK_JAR));
  }
}
