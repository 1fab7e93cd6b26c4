<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.turnout</groupId>
    <artifactId>turnout-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>turnout-optimizer-rules</artifactId>
  <description>The Catalyst rules.</description>

  <dependencies>
    <dependency>
      <groupId>dev.turnout</groupId>
      <artifactId>turnout-datasource-v2</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
