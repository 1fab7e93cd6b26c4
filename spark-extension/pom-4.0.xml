<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.turnout</groupId>
    <artifactId>turnout-spark-parent</artifactId>
    <version>0.2.0</version>
    <relativePath>pom-parent.xml</relativePath>
  </parent>

  <artifactId>turnout-spark-4.0_2.13</artifactId>
  <name>Turnout for Spark 4.0</name>
  <description>The one jar that users of Spark 4.0 install.</description>

  <dependencies>
    <dependency>
      <groupId>dev.turnout</groupId>
      <artifactId>turnout-optimizer-rules</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
