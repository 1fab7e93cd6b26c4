package dev.turnout.protection;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.FsPermission;
import org.junit.jupiter.api.Test;

class PermissionsTest {
  private static Permissions folder(String owner, String group, String mode, String acl) {
    return new Permissions(
        owner,
        group,
        new FsPermission(mode),
        acl.isEmpty() ? List.of() : AclEntry.parseAclSpec(acl, true),
        true,
        false);
  }

  private static boolean mayCopy(Permissions source, Permissions copy) {
    return source.admitsAllOf(copy, copy.owner());
  }

  @Test
  void aCopyMayHaveTheSourcesReadersOrFewer() {
    Permissions source = folder("ann", "staff", "750", "");
    assertTrue(mayCopy(source, folder("bob", "staff", "750", "")));
    assertTrue(mayCopy(source, folder("bob", "guests", "700", "")));
    assertFalse(mayCopy(source, folder("ann", "guests", "750", "")));
    assertFalse(mayCopy(source, folder("ann", "staff", "751", "")));
  }

  @Test
  void anAclCountsUnderItsMask() {
    Permissions source = folder("ann", "staff", "750", "user:eve:r-x,group::---");
    assertFalse(mayCopy(source, folder("ann", "staff", "750", "")));
    assertTrue(mayCopy(source, folder("ann", "guests", "750", "user:eve:r-x,group::---")));
    assertFalse(mayCopy(source, folder("ann", "staff", "750", "user:joe:r-x,group::---")));
    assertTrue(mayCopy(source, folder("ann", "staff", "740", "user:joe:r-x,group::r-x")));
  }

  @Test
  void whomTheSourceShutsOutByNameTheCopyMustToo() {
    Permissions source = folder("ann", "staff", "755", "user:eve:---,group::r-x");
    assertFalse(source.isOpen());
    assertFalse(mayCopy(source, folder("ann", "staff", "755", "")));
    assertFalse(mayCopy(source, folder("ann", "staff", "750", "")));
    assertTrue(mayCopy(source, source));
    assertFalse(folder("ann", "staff", "705", "").isOpen());
    assertTrue(folder("ann", "staff", "711", "default:user:eve:---").isOpen());
  }
}
