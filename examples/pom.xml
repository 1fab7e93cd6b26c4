<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.turnout</groupId>
    <artifactId>turnout-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>turnout-examples</artifactId>
  <description>A batch job, and a JUnit test of it on local Spark.</description>

  <dependencies>
    <!-- Besides spark-sql and Delta, this is all that a project needs. No job imports it. -->
    <dependency>
      <groupId>dev.turnout</groupId>
      <artifactId>turnout-spark-${spark.line}_2.13</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
