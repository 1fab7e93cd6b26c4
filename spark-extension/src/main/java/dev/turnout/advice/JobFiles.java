package dev.turnout.advice;

import dev.turnout.catalyst.Extensions;
import dev.turnout.catalyst.Script;
import dev.turnout.errors.UserError;
import dev.turnout.proxy.table.Authorization;
import dev.turnout.rules.plan.Workload;
import dev.turnout.support.Cancellation;
import java.io.BufferedReader;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.FilenameUtils;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.deploy.history.EventLogFileReader$;
import org.apache.spark.sql.classic.SparkSession;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the workload of jobs that are not running, from their SQL files or their event logs. */
public final class JobFiles {
  private static final Logger LOG = LoggerFactory.getLogger(JobFiles.class);
  private static final int MAX_SCRIPT_BYTES = 64 << 20;
  private static final int MAX_NAMED_PROBLEMS = 20;
  private static final Set<String> SPARKS_CODECS = Set.of("lz4", "lzf", "snappy", "zstd");

  /** Notebooks in these languages may have SQL cells. */
  private static final Set<String> HOST_LANGUAGES = Set.of("py", "scala", "r");

  private static final String EVENT_OPENING = "{\"Event\":";
  private static final Pattern ROLLED = Pattern.compile("events_(\\d+)_.*");

  private final SparkSession session;
  private final Workload workload = new Workload();
  private final List<String> problems = new ArrayList<>();
  private final SqlScripts scripts;
  private final EventLog log = new EventLog(workload);

  private JobFiles(SparkSession session) {
    this.session = session;
    this.scripts = new SqlScripts(session, workload, problems::add);
  }

  /**
   * Reads a file, a folder with its subfolders, or what a glob matches. What cannot be read or
   * planned is left out with a warning, unless nothing else is there.
   */
  public static Workload read(String path, SparkSession session) {
    return new JobFiles(session).readAll(path);
  }

  private Workload readAll(String text) {
    List<FileStatus> files = new ArrayList<>();
    FileSystem storage;
    boolean isOneFile;
    checkMayRead(text);
    try {
      Path path = new Path(text);
      storage = path.getFileSystem(session.sessionState().newHadoopConf());
      FileStatus[] roots = roots(storage, path);
      isOneFile = roots.length == 1 && roots[0].isFile();
      for (FileStatus root : roots) {
        list(storage, root, files);
      }
    } catch (IOException | IllegalArgumentException unlisted) {
      Cancellation.passOn(unlisted);
      throw (unlisted instanceof FileNotFoundException
              ? UserError.NOT_FOUND
              : UserError.INVALID_ARGUMENT)
          .causedBy(unlisted, "Cannot list %s: %s".formatted(text, unlisted.getMessage()));
    }
    for (FileStatus file : files) {
      try {
        readFile(storage, file.getPath(), isOneFile);
      } catch (IOException | RuntimeException unreadable) {
        Cancellation.passOn(unreadable);
        problems.add(file.getPath() + ": " + unreadable);
      }
    }
    log.finish();
    report(text);
    return workload;
  }

  /** Checks for the rights that a query of these files would need. */
  private void checkMayRead(String path) {
    if (!session.sessionState().conf().runSQLonFile()) {
      throw UserError.RESTRICTED.of(
          "Cannot read %s, since spark.sql.runSQLOnFiles is false. Give a query instead.", path);
    }
    if (Extensions.hasOthers(session)) {
      Authorization.checkMayRun(
          session,
          session
              .read()
              .format("binaryFile")
              .option("recursiveFileLookup", true)
              .load(path)
              .queryExecution()
              .logical());
    }
  }

  /** A folder's own name may hold a character that a glob gives a meaning. */
  private static FileStatus[] roots(FileSystem storage, Path path) throws IOException {
    FileStatus[] roots =
        storage.exists(path)
            ? new FileStatus[] {storage.getFileStatus(path)}
            : storage.globStatus(path);
    if (roots == null || roots.length == 0) {
      throw new FileNotFoundException("no file or folder is there. Check the path.");
    }
    return roots;
  }

  /** Lists the files that are not hidden, with those of a rolling log in their order. */
  private void list(FileSystem storage, FileStatus root, List<FileStatus> files)
      throws IOException {
    if (!root.isDirectory()) {
      files.add(root);
      return;
    }
    FileStatus[] entries =
        storage.listStatus(root.getPath(), path -> !path.getName().startsWith("."));
    Arrays.sort(
        entries, Comparator.comparingLong(JobFiles::placeInLog).thenComparing(FileStatus::getPath));
    for (FileStatus entry : entries) {
      try {
        list(storage, entry, files);
      } catch (IOException unlisted) {
        Cancellation.passOn(unlisted);
        problems.add(entry.getPath() + ": " + unlisted);
      }
    }
  }

  private static long placeInLog(FileStatus file) {
    Matcher rolled = ROLLED.matcher(file.getPath().getName());
    return rolled.matches() ? NumberUtils.toLong(rolled.group(1)) : 0;
  }

  /** A log is known by its first bytes, and a script by its name or by being the only file. */
  private void readFile(FileSystem storage, Path path, boolean isOnlyFile) throws IOException {
    String name = path.getName().toLowerCase(Locale.ROOT);
    String extension =
        FilenameUtils.getExtension(name.replaceAll("(\\.inprogress|\\.compact)+$", ""));
    try (BufferedReader text = decode(open(storage, path, extension))) {
      if (startsWith(text, EVENT_OPENING)) {
        if (!ROLLED.matcher(name).matches()) {
          log.finish();
        }
        log.read(text);
      } else if (HOST_LANGUAGES.contains(extension)) {
        scripts.plan(path, Script.parseMagic(readScript(text)));
      } else if (isOnlyFile || extension.equals("sql") || extension.equals("hql")) {
        scripts.plan(path, Script.parse(readScript(text)));
      }
    }
  }

  private static InputStream open(FileSystem storage, Path path, String extension)
      throws IOException {
    if (SPARKS_CODECS.contains(extension)) {
      return EventLogFileReader$.MODULE$.openEventLog(path, storage);
    }
    InputStream stored = storage.open(path);
    try {
      return extension.equals("gz") ? new GZIPInputStream(stored) : stored;
    } catch (IOException notGzip) {
      stored.close();
      throw notGzip;
    }
  }

  /** Decodes UTF-8, or the UTF-16 that some editors save with a byte order mark. */
  private static BufferedReader decode(InputStream bytes) throws IOException {
    try {
      BOMInputStream marked =
          BOMInputStream.builder()
              .setInputStream(bytes)
              .setByteOrderMarks(
                  ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
              .get();
      return new BufferedReader(
          new InputStreamReader(
              marked, Objects.requireNonNullElse(marked.getBOMCharsetName(), "UTF-8")));
    } catch (IOException unreadable) {
      bytes.close();
      throw unreadable;
    }
  }

  private static boolean startsWith(BufferedReader text, String opening) throws IOException {
    char[] first = new char[opening.length()];
    text.mark(first.length);
    IOUtils.read(text, first);
    text.reset();
    return opening.equals(new String(first));
  }

  private static String readScript(BufferedReader text) throws IOException {
    StringWriter script = new StringWriter();
    if (IOUtils.copyLarge(text, script, 0, MAX_SCRIPT_BYTES + 1L) > MAX_SCRIPT_BYTES) {
      throw new IOException("it is too long for a script");
    }
    return script.toString();
  }

  private void report(String path) {
    String named = problems.stream().limit(MAX_NAMED_PROBLEMS).collect(Collectors.joining("\n"));
    if (scripts.planned() == 0 && log.executions() == 0) {
      throw UserError.INVALID_ARGUMENT.of(
          "%s has no statement that can be planned. Give .sql files that query this session's tables, or Spark's event logs.%s",
          path, problems.isEmpty() ? "" : "\n" + named);
    }
    if (!problems.isEmpty()) {
      LOG.warn("turnout.advise left out {} statements or files:\n{}", problems.size(), named);
    }
  }
}
