package com.example.columnar

import org.apache.spark.sql.execution.ColumnarRule

/** Stands for the rule by which an engine such as Comet replaces Spark's operators. */
object Accelerator extends ColumnarRule
