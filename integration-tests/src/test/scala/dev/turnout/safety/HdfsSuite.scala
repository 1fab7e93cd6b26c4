package dev.turnout.safety

import java.security.PrivilegedExceptionAction

import scala.util.{Try, Using}

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.hadoop.fs.permission.{AclEntry, FsPermission}
import org.apache.hadoop.hdfs.MiniDFSCluster
import org.apache.hadoop.security.UserGroupInformation

import dev.turnout.index.IndexedSuite
import dev.turnout.support.{Copies, TestSpark}

/** A real HDFS on loopback, in which Spark's user and another have different rights. */
class HdfsSuite extends IndexedSuite {
  private def as[T](user: String)(body: => T): T = UserGroupInformation
    .createUserForTesting(user, Array(user))
    .doAs((() => body): PrivilegedExceptionAction[T])

  /** The user who starts it is its superuser, whom no permission stops. */
  private def withCluster(body: FileSystem => Any): Unit = {
    val conf = new Configuration
    conf.setInt("dfs.replication", 1)
    val cluster =
      as("admin")(new MiniDFSCluster.Builder(conf, TestSpark.newDirectory().toFile).build())
    try body(as("admin")(cluster.getFileSystem)): Unit
    finally cluster.shutdown()
  }

  /** Whether a user can get a value out of any file in a folder. */
  private def reveals(user: String, value: String, folder: Path): Boolean = as(user) {
    val files = FileSystem.get(folder.toUri, new Configuration)
    val loot = TestSpark.newDirectory()
    def take(path: Path): Unit = Try(files.listStatus(path)).toOption.toSeq.flatten.foreach {
      entry =>
        if (entry.isDirectory) take(entry.getPath)
        else
          Using(files.open(entry.getPath))(
            java.nio.file.Files
              .copy(_, loot.resolve(s"${entry.getPath.hashCode}-${entry.getPath.getName}")))
    }
    take(folder)
    Copies.of(value, loot).nonEmpty
  }

  test("an ACL on a partition's folder holds against indexes and layouts")(withCluster { admin =>
    val root = admin.makeQualified(new Path("/"))
    val table = new Path(root, "people")
    val name = s"delta.`$table`"
    def shutOut(user: String, partition: String): Unit = admin.modifyAclEntries(
      new Path(table, partition),
      AclEntry.parseAclSpec(s"user:$user:---", true))
    admin.setPermission(root, new FsPermission("777"))
    sql(s"""CREATE TABLE $name USING delta PARTITIONED BY (p) AS
      |SELECT id, concat('N', id, '!') AS note, id % 3 AS p FROM range(0, 30, 1, 1)""".stripMargin)
    val index = new Path(table, "_delta_index_turnout")

    shutOut("eve", "p=1")
    sql(s"CREATE INDEX i ON $name (note) OPTIONS (include = '*')")
    assert(reveals("eve", "N3!", index) && !reveals("eve", "N4!", index))
    assert(access(same(s"SELECT * FROM $name WHERE note IN ('N3!', 'N4!')")) == Seq("i covering"))
    sql(s"CREATE TABLE people USING proxy OPTIONS (targets = '$name', sync = 'immediate')")
    refusedAs(
      "UNSUPPORTED",
      s"CALL turnout.add_layout(table => 'people', name => 'delta.`${root}copy`', sorted_by => 'note')",
      "fewer readers")
    sql("DROP TABLE people")

    admin.setOwner(new Path(table, "p=2"), "admin", null)
    shutOut(UserGroupInformation.getCurrentUser.getShortUserName, "p=2")
    assert(
      Try(run(s"SELECT * FROM $name WHERE note = 'N5!'")).failed.get.getCause.getMessage
        .contains("denied"))
    call("maintain", name, "max_bytes => 0")
    assert(reveals("eve", "N3!", index) && !reveals("eve", "N5!", index))
  })
}
