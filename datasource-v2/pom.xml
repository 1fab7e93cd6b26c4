<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.turnout</groupId>
    <artifactId>turnout-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>turnout-datasource-v2</artifactId>
  <description>Key ranges, the file index, routing, the scan and proxy tables.</description>

</project>
