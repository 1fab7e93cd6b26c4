package dev.turnout.delta;

import com.github.luben.zstd.Zstd;
import com.google.common.base.Suppliers;
import com.google.common.collect.Iterators;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Streams;
import dev.turnout.memory.Caches;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.AddFile;

/**
 * The log's whole action for each file of one version, compressed. A commit that changes a file
 * must repeat its action, of which the file list keeps only what queries need. So only a table that
 * is written has these: they are loaded once, and then advanced by each new commit.
 */
public final class FileActions {
  private static final int BLOCK_ACTIONS = 256;

  private static final Caches.Region<DeltaSnapshot.TableId, FileActions> CACHE =
      new Caches.Region<>(FileActions::memoryBytes);

  private final TableVersion version;
  private final Path folder;

  /** The oldest first, so that the last action on a path and deletion vector wins. */
  private final List<Block> blocks;

  private FileActions(DeltaSnapshot table, List<Block> blocks) {
    this.version = table.tableVersion();
    this.folder = table.location();
    this.blocks = blocks;
  }

  /** Returns a version's actions, or empty if they disagree with its checksum. */
  public static Optional<FileActions> of(DeltaSnapshot table) {
    return CACHE
        .find(table.tableId())
        .flatMap(known -> known.advancedTo(table))
        .filter(known -> known.agreesWith(table))
        .or(() -> Optional.of(load(table)).filter(loaded -> loaded.agreesWith(table)))
        .map(actions -> CACHE.put(table.tableId(), actions));
  }

  private static FileActions load(DeltaSnapshot table) {
    Path folder = table.location();
    return new FileActions(
        table,
        table
            .log()
            .summarizeOnDriver(files -> Block.ofLive(files, folder))
            .orElseGet(
                () -> {
                  // Counting makes Delta check the protocol and metadata that it took on trust.
                  table.snapshot.numOfFiles();
                  return table.log().summarizeFiles(files -> Block.ofLive(files, folder)).stream()
                      .flatMap(List::stream)
                      .toList();
                }));
  }

  private Optional<FileActions> advancedTo(DeltaSnapshot table) {
    if (version.equals(table.tableVersion())) {
      return Optional.of(this);
    }
    // Loading again drops the actions that later ones have replaced.
    if (total(block -> block.places.length) > 2 * total(Block::files) + 16 * BLOCK_ACTIONS) {
      return Optional.empty();
    }
    return table
        .log()
        .recentCommitsSince(version)
        .map(
            commits -> {
              List<Block> all = new ArrayList<>(blocks);
              commits.forEach(commit -> all.addAll(Block.of(commit.changes().iterator(), folder)));
              return new FileActions(table, all);
            });
  }

  private boolean agreesWith(DeltaSnapshot table) {
    return table.couldHave(total(Block::files), total(Block::bytes));
  }

  private long total(ToLongFunction<Block> measure) {
    return blocks.stream().mapToLong(measure).sum();
  }

  /** Returns the live files that lie at some places. A damaged log may have two at one place. */
  public ListMultimap<Path, DataFile> at(Set<Path> places) {
    int[] wanted = places.stream().mapToInt(FileActions::hash).sorted().toArray();
    Map<String, DataFile> live = new LinkedHashMap<>();
    for (Block block : blocks) {
      Supplier<List<String>> lines = Suppliers.memoize(block::lines);
      for (int i = 0; i < block.places.length; i++) {
        if (Arrays.binarySearch(wanted, block.places[i]) >= 0) {
          DataFile file = new DataFile((AddFile) Action.fromJson(lines.get().get(i)));
          live.remove(file.identity());
          if (!block.removes.get(i)) {
            live.put(file.identity(), file);
          }
        }
      }
    }
    return Multimaps.index(live.values(), file -> DataFile.locate(file.path(), folder));
  }

  private static int hash(Path place) {
    return place.toUri().getPath().hashCode();
  }

  private long memoryBytes() {
    return version.memoryBytes()
        + total(block -> 200 + 4L * block.places.length + block.compressed.length);
  }

  /** Some actions as lines of JSON, and for each a hash of its file's place. */
  private static final class Block implements Serializable {
    private static final long serialVersionUID = 1L;

    private final int[] places;
    private final BitSet removes = new BitSet();
    private final byte[] compressed;
    private final int textBytes;
    private long bytes;

    private Block(List<Commit.Change> changes, Path folder) {
      places = new int[changes.size()];
      StringBuilder text = new StringBuilder();
      for (int i = 0; i < places.length; i++) {
        DataFile file = changes.get(i).file();
        places[i] = hash(DataFile.locate(file.path(), folder));
        removes.set(i, !changes.get(i).adds());
        bytes += removes.get(i) ? -file.bytes() : file.bytes();
        text.append(file.action().json()).append('\n');
      }
      byte[] encoded = text.toString().getBytes(StandardCharsets.UTF_8);
      textBytes = encoded.length;
      compressed = Zstd.compress(encoded, 1);
    }

    static List<Block> ofLive(Iterator<DataFile> files, Path folder) {
      return of(Iterators.transform(files, file -> new Commit.Change(file, true)), folder);
    }

    static List<Block> of(Iterator<Commit.Change> changes, Path folder) {
      return Streams.stream(Iterators.partition(changes, BLOCK_ACTIONS))
          .map(some -> new Block(some, folder))
          .toList();
    }

    List<String> lines() {
      return new String(Zstd.decompress(compressed, textBytes), StandardCharsets.UTF_8)
          .lines()
          .toList();
    }

    /** The files that these actions add, less those that they remove. */
    long files() {
      return places.length - 2L * removes.cardinality();
    }

    long bytes() {
      return bytes;
    }
  }
}
