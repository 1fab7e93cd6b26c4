<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.turnout</groupId>
    <artifactId>turnout-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>turnout-integration-tests</artifactId>
  <description>ScalaTest suites and SQL scripts against the built jar.</description>

  <properties>
    <!-- Suites to run, as a package or class name prefix. -->
    <only>dev.turnout</only>
    <!-- Multiplies the number of random cases; see docs/testing.md. -->
    <campaign>1</campaign>
    <seed>1</seed>
    <!-- On two cores the optimizing compiler pays only if it is kept to the hottest code. -->
    <jit>-XX:MaxInlineLevel=5 -XX:FreqInlineSize=120 -XX:Tier4InvocationThreshold=20000 -XX:Tier4MinInvocationThreshold=2400 -XX:Tier4CompileThreshold=60000 -XX:Tier4BackEdgeThreshold=160000</jit>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.turnout</groupId>
      <artifactId>turnout-spark-${spark.line}_2.13</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.turnout</groupId>
      <artifactId>turnout-benchmarks</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-hive_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>test</scope>
      <exclusions>
        <!-- No suite uses it, and not every Spark has published it. -->
        <exclusion>
          <groupId>org.apache.spark</groupId>
          <artifactId>spark-pipelines_2.13</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <!-- Holds Spark's own subquery suite. -->
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <version>${spark.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-client-minicluster</artifactId>
      <version>${hadoop.version}</version>
      <scope>test</scope>
      <exclusions>
        <!-- Spark brings the rest of Hadoop. -->
        <exclusion>
          <groupId>org.apache.hadoop</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.scalatest</groupId>
      <artifactId>scalatest-funsuite_2.13</artifactId>
      <version>3.2.19</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-install-plugin</artifactId>
        <version>3.1.4</version>
        <configuration>
          <skip>true</skip>
        </configuration>
      </plugin>
      <plugin>
        <groupId>net.alchim31.maven</groupId>
        <artifactId>scala-maven-plugin</artifactId>
        <version>4.9.10</version>
        <configuration>
          <scalaVersion>${scala.version}</scalaVersion>
          <args>
            <arg>-deprecation</arg>
            <arg>-feature</arg>
            <arg>-Xlint</arg>
            <arg>-Werror</arg>
          </args>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>testCompile</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>org.scalatest</groupId>
        <artifactId>scalatest-maven-plugin</artifactId>
        <version>2.2.0</version>
        <configuration>
          <wildcardSuites>${only}</wildcardSuites>
          <stdout>WDI</stdout>
          <!-- One suite mostly plans, and so keeps only one core busy. -->
          <parallel>true</parallel>
          <threadCount>2</threadCount>
          <argLine>-Xms3g -Xmx4g -Xss4m -XX:+UseParallelGC ${jit} -XX:ReservedCodeCacheSize=512m "${spark.jvm.options}"</argLine>
          <systemProperties>
            <turnout.campaign>${campaign}</turnout.campaign>
            <turnout.twinTests>true</turnout.twinTests>
            <turnout.seed>${seed}</turnout.seed>
            <turnout.root>${maven.multiModuleProjectDirectory}</turnout.root>
          </systemProperties>
        </configuration>
        <executions>
          <execution>
            <phase>integration-test</phase>
            <goals>
              <goal>test</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- A few suites end before the optimizing compiler has paid. -->
      <id>some-suites</id>
      <activation>
        <property>
          <name>only</name>
        </property>
      </activation>
      <properties>
        <jit>-XX:TieredStopAtLevel=1</jit>
      </properties>
    </profile>
    <profile>
      <!-- The jar is built as ever, and only this module gets the other Spark or Delta. -->
      <id>pair-spark</id>
      <activation>
        <property>
          <name>pair.spark</name>
        </property>
      </activation>
      <properties>
        <spark.version>${pair.spark}</spark.version>
      </properties>
    </profile>
    <profile>
      <id>pair-delta</id>
      <activation>
        <property>
          <name>pair.delta</name>
        </property>
      </activation>
      <properties>
        <delta.version>${pair.delta}</delta.version>
      </properties>
    </profile>
    <profile>
      <!-- This release does not name its Spark. -->
      <id>pair-delta-4.0.1</id>
      <activation>
        <property>
          <name>pair.delta</name>
          <value>4.0.1</value>
        </property>
      </activation>
      <properties>
        <delta.artifact>delta-spark_2.13</delta.artifact>
      </properties>
    </profile>
  </profiles>
</project>
