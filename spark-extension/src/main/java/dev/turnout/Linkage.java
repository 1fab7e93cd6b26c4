package dev.turnout;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.FieldVisitor;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.jspecify.annotations.Nullable;

/**
 * Finds the references of a class that the JVM could not resolve. It reads class files and loads
 * none, since loading would verify each, which takes seconds. Names are the JVM's, with slashes.
 */
final class Linkage {
  // The tags of a constant pool's entries.
  private static final int CLASS = 7;
  private static final int FIELD = 9;
  private static final int METHOD = 10;
  private static final int INTERFACE_METHOD = 11;

  private static final String OWN = "dev/turnout/";

  private final ClassLoader loader;
  private final List<String> packages;
  private final Map<String, Optional<ClassFile>> files = new HashMap<>();
  private final Map<String, List<ClassFile>> lineages = new HashMap<>();

  /** Only references to classes whose names start with one of {@code packages} are checked. */
  Linkage(ClassLoader loader, List<String> packages) {
    this.loader = loader;
    this.packages = packages;
  }

  /** Returns the roots, and every class of Turnout's that they refer to, directly or not. */
  Set<String> reachable(List<String> roots) {
    Set<String> found = new LinkedHashSet<>(roots);
    Deque<String> unread = new ArrayDeque<>(roots);
    while (!unread.isEmpty()) {
      ClassReader reader = file(unread.pop()).orElseThrow().reader;
      char[] buffer = new char[reader.getMaxStringLength()];
      for (int item = 1; item < reader.getItemCount(); item++) {
        if (tag(reader, item) == CLASS) {
          String type = reader.readUTF8(reader.getItem(item), buffer);
          if (type.startsWith(OWN) && found.add(type)) {
            unread.add(type);
          }
        }
      }
    }
    return found;
  }

  /**
   * Returns a class's references that do not resolve, and the abstract methods that it fails to
   * implement.
   */
  List<String> missingFrom(String name) {
    ClassReader reader = file(name).orElseThrow().reader;
    char[] buffer = new char[reader.getMaxStringLength()];
    List<String> missing = new ArrayList<>();
    for (int item = 1; item < reader.getItemCount(); item++) {
      int at = reader.getItem(item);
      int tag = tag(reader, item);
      if (tag == CLASS) {
        String type = reader.readUTF8(at, buffer);
        if (isChecked(type) && file(type).isEmpty()) {
          missing.add(type);
        }
      } else if (tag == FIELD || tag == METHOD || tag == INTERFACE_METHOD) {
        String owner = reader.readClass(at, buffer);
        // A reference to an inherited member names the subclass as its owner.
        if (extendsChecked(owner)) {
          int nameAndType = reader.getItem(reader.readUnsignedShort(at + 2));
          String member =
              member(
                  reader.readUTF8(nameAndType, buffer), reader.readUTF8(nameAndType + 2, buffer));
          if (!resolves(owner, member, tag)) {
            missing.add(owner + "." + member);
          }
        }
      }
    }
    if ((reader.getAccess() & Opcodes.ACC_ABSTRACT) == 0 && extendsChecked(name)) {
      missing.addAll(unimplemented(name));
    }
    return missing;
  }

  private static int tag(ClassReader reader, int item) {
    int at = reader.getItem(item);
    return at == 0 ? 0 : reader.readByte(at - 1);
  }

  private static String member(String name, String type) {
    return name + ":" + type;
  }

  private boolean isChecked(String name) {
    for (String start : packages) {
      if (name.startsWith(start)) {
        return true;
      }
    }
    return false;
  }

  private boolean extendsChecked(String name) {
    return isChecked(name)
        || (name.startsWith(OWN)
            && lineage(name).stream().anyMatch(type -> isChecked(type.reader.getClassName())));
  }

  private List<String> unimplemented(String name) {
    List<ClassFile> lineage = lineage(name);
    List<String> open = new ArrayList<>();
    for (ClassFile type : lineage) {
      for (String method : type.listed().abstracts) {
        if (!implemented(lineage, method)) {
          open.add(type.reader.getClassName() + "." + method);
        }
      }
    }
    return open;
  }

  private static boolean implemented(List<ClassFile> lineage, String method) {
    for (ClassFile type : lineage) {
      if (type.declares(method) && !type.abstracts.contains(method)) {
        return true;
      }
    }
    return false;
  }

  /** Returns a class and all its supertypes, leaving out those that cannot be found. */
  private List<ClassFile> lineage(String name) {
    List<ClassFile> known = lineages.get(name);
    if (known == null) {
      Set<ClassFile> all = new LinkedHashSet<>();
      ClassFile type = file(name).orElse(null);
      if (type != null) {
        all.add(type);
        for (String parent : type.parents()) {
          all.addAll(lineage(parent));
        }
      }
      known = List.copyOf(all);
      lineages.put(name, known);
    }
    return known;
  }

  private boolean resolves(String owner, String member, int tag) {
    ClassFile type = file(owner).orElse(null);
    if (type == null || (tag != FIELD && type.isInterface() != (tag == INTERFACE_METHOD))) {
      return false;
    }
    return member.startsWith("<init>") ? type.declares(member) : has(owner, member);
  }

  private boolean has(String owner, String member) {
    for (ClassFile type : lineage(owner)) {
      if (type.declares(member)) {
        return true;
      }
    }
    return false;
  }

  private Optional<ClassFile> file(String name) {
    return files.computeIfAbsent(name, this::read);
  }

  private Optional<ClassFile> read(String name) {
    try (InputStream in = loader.getResourceAsStream(name.concat(".class"))) {
      if (in == null) {
        return Optional.empty();
      }
      byte[] bytes = in.readAllBytes();
      // The version is overwritten, since ASM refuses the classes of a Java newer than itself,
      // though the sections read here have the same format.
      bytes[7] = Opcodes.V17;
      return Optional.of(new ClassFile(new ClassReader(bytes)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A class file, whose members are listed when one is first asked for. */
  private static final class ClassFile extends ClassVisitor {
    final ClassReader reader;
    private final Set<String> members = new HashSet<>();
    private final Set<String> abstracts = new HashSet<>();
    private boolean isListed;

    ClassFile(ClassReader reader) {
      super(Opcodes.ASM9);
      this.reader = reader;
    }

    boolean isInterface() {
      return (reader.getAccess() & Opcodes.ACC_INTERFACE) != 0;
    }

    List<String> parents() {
      List<String> parents = new ArrayList<>(List.of(reader.getInterfaces()));
      if (reader.getSuperName() != null) {
        parents.add(0, reader.getSuperName());
      }
      return parents;
    }

    ClassFile listed() {
      if (!isListed) {
        reader.accept(this, ClassReader.SKIP_CODE | ClassReader.SKIP_DEBUG);
        isListed = true;
      }
      return this;
    }

    boolean declares(String member) {
      return listed().members.contains(member);
    }

    @Override
    public @Nullable FieldVisitor visitField(
        int access, String name, String type, String signature, Object value) {
      members.add(member(name, type));
      return null;
    }

    @Override
    public @Nullable MethodVisitor visitMethod(
        int access, String name, String type, String signature, String[] exceptions) {
      members.add(member(name, type));
      if ((access & Opcodes.ACC_ABSTRACT) != 0) {
        abstracts.add(member(name, type));
      }
      return null;
    }
  }
}
