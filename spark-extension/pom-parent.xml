<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.turnout</groupId>
    <artifactId>turnout-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>turnout-spark-parent</artifactId>
  <packaging>pom</packaging>
  <description>How the jar for each Spark is built. An artifact's name must be a constant, so each has a POM.</description>

  <build>
    <resources>
      <resource>
        <directory>src/main/filtered</directory>
        <filtering>true</filtering>
      </resource>
      <resource>
        <directory>${maven.multiModuleProjectDirectory}</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE</include>
        </includes>
      </resource>
    </resources>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <configuration>
            <!-- Or a second build would shade the jar that the first one shaded. -->
            <forceCreation>true</forceCreation>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-shade-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <createSourcesJar>${publishing}</createSourcesJar>
            <!-- CI builds for several Sparks at once. -->
            <dependencyReducedPomLocation>${project.basedir}/reduced-pom-${spark.line}.xml</dependencyReducedPomLocation>
            <filters>
              <filter>
                <artifact>*:*</artifact>
                <excludes>
                  <exclude>META-INF/MANIFEST.MF</exclude>
                  <exclude>META-INF/maven/**</exclude>
                  <exclude>META-INF/versions/**</exclude>
                </excludes>
              </filter>
            </filters>
          </configuration>
          <executions>
            <execution>
              <phase>package</phase>
              <goals>
                <goal>shade</goal>
              </goals>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <!-- Spark's option to load packages fails on a local repository that has a POM without its
               jar, as this build leaves for each dependency of Delta's that Spark's overrides. -->
          <artifactId>maven-dependency-plugin</artifactId>
          <executions>
            <execution>
              <id>complete-delta</id>
              <phase>install</phase>
              <goals>
                <goal>get</goal>
              </goals>
              <configuration>
                <artifact>io.delta:delta-spark_${spark.line}_2.13:${delta.version}</artifact>
              </configuration>
            </execution>
            <execution>
              <!-- Of two versions that Delta brings, Maven takes the nearer and Spark the newer. -->
              <id>complete-snappy</id>
              <phase>install</phase>
              <goals>
                <goal>get</goal>
              </goals>
              <configuration>
                <artifact>org.xerial.snappy:snappy-java:1.1.10.7</artifact>
              </configuration>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
