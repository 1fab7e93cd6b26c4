package dev.turnout.proxy.table;

import com.google.common.primitives.Ints;
import dev.turnout.errors.UserError;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A proxy's options, checked for form. Nothing here looks at the targets themselves.
 *
 * @param targets the targets' names, as the user wrote them
 * @param defaultTarget null if the first target is the default
 */
public record ProxyDefinition(List<String> targets, @Nullable String defaultTarget, String sync) {
  public static final String PROVIDER = "proxy";
  public static final String TARGETS = "targets";
  public static final String DEFAULT = "default";
  public static final String SYNC = "sync";
  public static final String VERSION = "proxy_version";
  public static final List<String> OPTIONS = List.of(TARGETS, DEFAULT, SYNC, VERSION);

  private static final int CURRENT_VERSION = 1;
  private static final String EXTERNAL = "external";
  private static final String IMMEDIATE = "immediate";
  private static final String DEFERRED = "deferred";

  /** Matches one item of a comma-separated list. A comma inside backquotes does not end it. */
  private static final Pattern LIST_ITEM = Pattern.compile("(?:`[^`]*`|[^,])++");

  /** Parses and checks the options, whose names must be in lower case. */
  public static ProxyDefinition parse(Map<String, String> options) {
    checkVersion(options.getOrDefault(VERSION, "1").strip());
    for (String option : options.keySet()) {
      if (option.equals("path") || option.equals("paths") || option.equals("location")) {
        throw UserError.INVALID_OPTION.of(
            "A proxy has no data of its own, so it takes no path or LOCATION. To use a table at a"
                + " path, list it in 'targets' as delta.`/path`.");
      }
      if (!OPTIONS.contains(option)) {
        throw UserError.INVALID_OPTION.of(
            "Unknown proxy option '%s'. The options are %s.", option, String.join(", ", OPTIONS));
      }
    }
    List<String> targets = splitList(options.getOrDefault(TARGETS, ""));
    if (targets.isEmpty()) {
      throw UserError.INVALID_OPTION.of(
          "A proxy needs the option 'targets', a list of Delta tables such as"
              + " 'spans_by_trace, spans_by_chat'.");
    }
    String sync = options.getOrDefault(SYNC, EXTERNAL).strip().toLowerCase(Locale.ROOT);
    if (!List.of(EXTERNAL, IMMEDIATE, DEFERRED).contains(sync)) {
      throw UserError.INVALID_OPTION.of(
          "The proxy option sync must be 'external', 'immediate' or 'deferred', not '%s'.",
          options.get(SYNC));
    }
    String byDefault = options.get(DEFAULT);
    return new ProxyDefinition(targets, byDefault == null ? null : byDefault.strip(), sync);
  }

  /** The names in a comma-separated list. */
  public static List<String> splitList(String list) {
    return LIST_ITEM
        .matcher(list)
        .results()
        .map(item -> item.group().strip())
        .filter(name -> !name.isEmpty())
        .toList();
  }

  private static void checkVersion(String text) {
    Integer version = Ints.tryParse(text);
    if (version == null || version < 1) {
      throw UserError.INVALID_OPTION.of(
          "The proxy option %s must be a whole number from 1, not '%s'.", VERSION, text);
    }
    if (version > CURRENT_VERSION) {
      throw UserError.UNSUPPORTED.of(
          "This proxy has %s %d, but this release of Turnout reads up to %d. Upgrade Turnout.",
          VERSION, version, CURRENT_VERSION);
    }
  }

  /** Whether Turnout keeps the targets equal. */
  public boolean isManaged() {
    return !sync.equals(EXTERNAL);
  }

  /** Whether a write returns only when the followers have it. */
  public boolean syncsAtOnce() {
    return sync.equals(IMMEDIATE);
  }

  /** The options as they are stored. */
  public Map<String, String> options() {
    Map<String, String> options = new LinkedHashMap<>();
    options.put(TARGETS, String.join(", ", targets));
    if (defaultTarget != null) {
      options.put(DEFAULT, defaultTarget);
    }
    options.put(SYNC, sync);
    options.put(VERSION, String.valueOf(CURRENT_VERSION));
    return options;
  }
}
