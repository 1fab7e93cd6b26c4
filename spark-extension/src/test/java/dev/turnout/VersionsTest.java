package dev.turnout;

import static org.junit.jupiter.api.Assertions.*;

import dev.turnout.config.Feature;
import dev.turnout.config.Installed;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.ClassWriter;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.junit.jupiter.api.Test;

class VersionsTest {
  private static final String DELTA = "org/apache/spark/sql/delta/";

  private static Versions versions(String line, String spark, String delta) {
    return new Versions(line, spark, Optional.ofNullable(delta));
  }

  private static String objection(String line, String spark, String delta) {
    return versions(line, spark, delta).objection().orElse("");
  }

  @Test
  void theVersionsOfTheBuildPassAndLink() {
    Versions build = new Versions(Installed.sparkLineOfJar(), Installed.spark(), Installed.delta());
    assertEquals(Optional.empty(), build.objection());
    assertEquals(Optional.empty(), build.objectionToWrites());
    assertEquals(
        Map.of(),
        Startup.unlinked(getClass().getClassLoader(), List.of("org/apache/", "io/delta/")));
  }

  @Test
  void anObjectionNamesWhatWasFoundAndTheFix() {
    assertTrue(
        objection("4.1", "4.0.1", "4.4.1")
            .contains(
                "needs Spark 4.1, but this is Spark 4.0.1. Use dev.turnout:turnout-spark-4.0_2.13"));
    assertTrue(
        objection("4.1", "4.10.0", "4.4.1").contains("There are jars for Spark 4.0, 4.1, 4.2."));
    assertTrue(
        objection("4.1", "4.1.2", "4.0.1")
            .contains("found 4.0.1. Start Spark with --packages io.delta:delta-spark_4.1"));
    assertTrue(objection("4.1", "4.1.2", null).contains("found none"));
    assertTrue(objection("4.1", "4.1.2", "custom").contains("found custom"));
    assertEquals("", objection("4.0", "4.0.1", "4.0.1"));
  }

  @Test
  void anUntestedDeltaIsCheckedAndHasNoKeyedWrites() {
    for (String delta : List.of("4.2.0-vendor-1", "4.10.0", "5.0.0")) {
      Versions found = versions("4.1", "4.1.1-vendor-1", delta);
      assertEquals(Optional.empty(), found.objection());
      assertFalse(found.isDeltaKnown() || found.isSparkKnown());
      assertTrue(found.objectionToWrites().orElseThrow().endsWith("but this is " + delta + "."));
      assertTrue(found.objectionToSmallWrites().isPresent());
    }
  }

  @Test
  void aMissingMethodTurnsOffJustWhatCallsIt() {
    Map<Feature, String> off = changed("NumRecordsStats", "fromActions", false);
    assertEquals(Set.of(Feature.KEYED_WRITES, Feature.SMALL_WRITES), off.keySet());
    assertTrue(off.get(Feature.KEYED_WRITES).contains("NumRecordsStats.fromActions"));
    assertEquals(Set.of(Feature.ERASURE), changed("commands/VacuumCommand$", "gc", false).keySet());
    assertTrue(changed("actions/AddFile", "modificationTime", false).containsKey(Feature.CORE));
  }

  @Test
  void aNewAbstractMethodTurnsOffWhatLacksIt() {
    assertEquals(
        Set.of(Feature.FOLLOWERS, Feature.ERASURE),
        changed("DeltaOperations$Operation", "isNew", true).keySet());
  }

  /** What is off if one of Delta's classes loses a method, or gains an abstract one. */
  private Map<Feature, String> changed(String type, String method, boolean gains) {
    ClassLoader loader =
        new ClassLoader(getClass().getClassLoader()) {
          @Override
          public InputStream getResourceAsStream(String name) {
            InputStream file = super.getResourceAsStream(name);
            return name.equals(DELTA + type + ".class") ? edit(file, method, gains) : file;
          }
        };
    return Startup.unlinked(loader, List.of(DELTA));
  }

  private static InputStream edit(InputStream file, String method, boolean gains) {
    ClassWriter writer = new ClassWriter(0);
    try (file) {
      new ClassReader(file)
          .accept(
              new ClassVisitor(Opcodes.ASM9, writer) {
                @Override
                public MethodVisitor visitMethod(
                    int access, String name, String type, String signature, String[] thrown) {
                  return name.equals(method)
                      ? null
                      : super.visitMethod(access, name, type, signature, thrown);
                }
              },
              0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (gains) {
      writer.visitMethod(Opcodes.ACC_PUBLIC | Opcodes.ACC_ABSTRACT, method, "()Z", null, null);
    }
    return new ByteArrayInputStream(writer.toByteArray());
  }
}
