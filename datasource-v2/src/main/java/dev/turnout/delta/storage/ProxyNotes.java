package dev.turnout.delta.storage;

import com.google.common.hash.Hashing;
import dev.turnout.delta.DeltaSnapshot;
import dev.turnout.memory.Caches;
import dev.turnout.support.Cancellation;
import dev.turnout.support.Folder;
import dev.turnout.support.Parallel;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The names of the proxies whose followers copy a table, kept beside it so that its VACUUM can find
 * them. A note is only a lead: its reader checks that the proxy exists and has this primary.
 */
public record ProxyNotes(DeltaSnapshot table) {
  private static final Logger LOG = LoggerFactory.getLogger(ProxyNotes.class);
  private static final int MAX_NAME_BYTES = 1_024;
  private static final Caches.Region<List<Object>, Boolean> WRITTEN =
      new Caches.Region<>(done -> 0);

  static boolean isNote(String fileName) {
    return fileName.matches("[0-9a-f]{32}\\.proxy");
  }

  /** Notes a proxy by its name as SQL. A user who may not write beside the table leaves no note. */
  public void add(String proxy) {
    // The note is written again each hour, in case its folder was deleted.
    WRITTEN.get(
        List.of(table.tableId(), proxy, Duration.ofNanos(System.nanoTime()).toHours()),
        () -> {
          Folder folder = folder();
          Path note =
              new Path(folder.path(), Hashing.murmur3_128().hashUnencodedChars(proxy) + ".proxy");
          byte[] name = proxy.getBytes(StandardCharsets.UTF_8);
          try (OutputStream out = folder.files().create(note, true)) {
            out.write(name);
          } catch (IOException readOnly) {
            Cancellation.passOn(readOnly);
            LOG.warn(
                "Cannot write {}, so only a VACUUM of {} by that name reaches its followers.",
                note,
                proxy,
                readOnly);
          }
          return true;
        });
  }

  /** The noted names, which anyone who can write beside the table may have edited. */
  public List<String> names() {
    Folder folder = folder();
    return Parallel.map(
        folder.entries().stream()
            .filter(entry -> entry.isFile() && isNote(entry.getPath().getName()))
            .toList(),
        note -> {
          try (InputStream in = folder.files().open(note.getPath())) {
            return new String(in.readNBytes(MAX_NAME_BYTES), StandardCharsets.UTF_8);
          }
        });
  }

  private Folder folder() {
    return Folder.at(new Path(table.location(), TableStorage.HIDDEN_FOLDER), table.hadoopConf());
  }
}
