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
    <dependency>
      <!-- Spark 4.0 ships Guava 14, so this jar carries its own. -->
      <groupId>com.google.guava</groupId>
      <artifactId>guava</artifactId>
      <version>33.4.8-jre</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <configuration>
          <artifactSet>
            <includes>
              <include>dev.turnout:*</include>
              <include>com.google.guava:*</include>
            </includes>
          </artifactSet>
          <filters combine.children="append">
            <filter>
              <!-- It is the same as Turnout's. -->
              <artifact>com.google.guava:*</artifact>
              <excludes>
                <exclude>META-INF/LICENSE</exclude>
              </excludes>
            </filter>
          </filters>
          <relocations>
            <relocation>
              <pattern>com.google.common</pattern>
              <shadedPattern>dev.turnout.shaded.guava</shadedPattern>
            </relocation>
            <relocation>
              <pattern>com.google.thirdparty</pattern>
              <shadedPattern>dev.turnout.shaded.guava.thirdparty</shadedPattern>
            </relocation>
          </relocations>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
