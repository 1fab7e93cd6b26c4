package dev.turnout.search

import java.nio.charset.StandardCharsets.UTF_8

import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.util.Try

import dev.turnout.differential.Dice
import dev.turnout.domain.{Column, Constraint, Key, KeyType, TermPattern}
import dev.turnout.predicate.{ScanFilter, Searched}
import dev.turnout.support.TestSpark
import dev.turnout.terms.Tokenizer
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.variant.{VariantExpressionEvalUtils, VariantGet}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String
import org.scalatest.funsuite.AnyFunSuite

/**
 * Whenever Spark's predicate is true of a value, the value has the terms that a search asks for.
 */
class TermsSuite extends AnyFunSuite {
  private val text = AttributeReference("s", StringType)()
  private val variant = AttributeReference("v", VariantType)()
  private val schema = new StructType().add("s", StringType).add("v", VariantType)
  private val indexed = Seq(text, variant)
    .map { column =>
      ScanFilter.asKey(new Searched(ScanFilter.anonymous(column, schema))) ->
        List(new Column(List(column.name).asJava, KeyType.of(BinaryType), column.name)).asJava
    }
    .toMap
    .asJava

  private def termsOf(value: Any, dataType: DataType): Set[Key.Bytes] = {
    val terms = mutable.Set.empty[Key.Bytes]
    val isWhole =
      Tokenizer
        .of(dataType)
        .get
        .split(value, (bytes, length) => terms.addOne(new Key.Bytes(bytes.take(length))): Unit)
    if (isWhole) terms.toSet else Set(TermPattern.ANY_ROW)
  }

  private def conditionOf(predicate: Expression): Constraint =
    ScanFilter.withKeys(List(predicate).asJava, schema, indexed, SQLConf.get).may

  private def holds(condition: Constraint, terms: Set[Key.Bytes]): Boolean = condition match {
    case one: Constraint.Holds => terms.exists(one.pattern.matches)
    case all: Constraint.AllOf => all.parts.asScala.forall(holds(_, terms))
    case any: Constraint.AnyOf => any.parts.asScala.exists(holds(_, terms))
    case _ => true
  }

  /** Checks a predicate on some values, and counts its matches and the values that it rules out. */
  private def check(predicate: Expression, column: Attribute, values: Seq[Any]): (Int, Int) = {
    val bound = BindReferences.bindReference(predicate, Seq(column))
    val condition = conditionOf(predicate)
    val outcomes = values.map { value =>
      val passes = Try(bound.eval(InternalRow(value))).toOption.contains(true)
      val isFound = holds(condition, termsOf(value, column.dataType))
      assert(isFound || !passes, s"$predicate on $value: $condition")
      (passes && !condition.searches.toList.isEmpty, !isFound)
    }
    (outcomes.count(_._1), outcomes.count(_._2))
  }

  private def campaign(cases: Int)(one: Dice => (Int, Int)): Unit = {
    val count = cases * TestSpark.campaign
    val outcomes = (0 until count).map(i => one(new Dice(TestSpark.seed * 1000003 + i)))
    assert(outcomes.count(_._1 > 0) > count / 8 && outcomes.count(_._2 > 0) > count / 8): Unit
  }

  private def underEachCasing(body: => Any): Unit = for (icu <- Seq("true", "false")) {
    val conf = new SQLConf
    conf.setConfString("spark.sql.icu.caseMappings.enabled", icu)
    SQLConf.withExistingConf(conf)(body)
  }

  private val pieces =
    ("ab|AB|abc|fed|xyz|z|7|42|e5| | | |-|_|%|.|\\|\n|\r\n|ß|SS|İ|ı|I|i\u0307|Σ|ς|σ|\u212A|k|é|" +
      "E\u0301|ŉ|ᾳ|\u0345|ﬁ|ǅ|Ж|ж|東|京|ก|א|\uFFFD|\uD83D\uDE00|\uD840\uDC00|ɤ|\uA7CB|\u2028")
      .split('|')
      .toSeq
  private val malformed =
    Seq("ff", "c3", "e6", "e69d", "9d", "eda080", "c0af", "f09f98", "f4908080")

  private def randomText(dice: Dice): UTF8String = UTF8String.fromBytes(Array
    .fill(dice.oneOf(3, 8, 20))(dice.below(40) match {
      case 0 => java.util.HexFormat.of.parseHex(dice.pick(malformed))
      case 1 => Character.toString(dice.below(dice.oneOf(0x600, 0x2200, 0x110000))).getBytes(UTF_8)
      case 2 =>
        Seq.fill(20 + dice.below(60))(dice.oneOf("a", "b", "9", "я", "q")).mkString.getBytes(UTF_8)
      case _ => dice.pick(pieces).getBytes(UTF_8)
    })
    .flatten)

  /** A function of the column, some texts, and what the function makes of the first. */
  private def subject(dice: Dice): (Expression, Seq[UTF8String], UTF8String) = {
    val operand = dice.oneOf(text, text, Lower(text), Upper(text), Lower(Upper(text)))
    val values = Seq.fill(3)(randomText(dice))
    val seen = BindReferences.bindReference(operand, Seq(text)).eval(InternalRow(values.head))
    (operand, values, seen.asInstanceOf[UTF8String])
  }

  private def charactersOf(value: UTF8String): Seq[String] =
    value.toString.codePoints.toArray.toSeq.map(Character.toString)

  private def stretch[T](dice: Dice, all: Seq[T]): Seq[T] =
    all
      .drop(dice.oneOf(0, dice.below(all.size + 1)))
      .dropRight(dice.oneOf(0, dice.below(all.size / 2 + 1)))

  test("every character has the words of its upper and lower case")(underEachCasing {
    val casings = Seq(Lower(_), Upper(_)).map(_(BoundReference(0, StringType, true)))
    val byLocale = for {
      locale <- Seq("tr", "lt").map(java.util.Locale.forLanguageTag)
      casing <- Seq[String => String](_.toLowerCase(locale), _.toUpperCase(locale))
    } yield casing
    for (block <- (0 to Character.MAX_CODE_POINT).grouped(64)
      if block.head < 0x20000 || TestSpark.isLong) {
      val plain = block.map(point => s"a$point${Character.toString(point)}z").mkString(" ")
      val value = UTF8String.fromString(plain)
      val cased = casings.map(_.eval(InternalRow(value))) ++ byLocale.map(f =>
        UTF8String.fromString(f(plain)))
      assert(
        cased.forall(termsOf(_, StringType) == termsOf(value, StringType)),
        block.head.toHexString)
    }
  })

  test("substrings, cut at any byte")(underEachCasing(campaign(1000) { dice =>
    val (operand, values, seen) = subject(dice)
    val needle =
      Literal(UTF8String.fromBytes(stretch(dice, seen.getBytes.toSeq).toArray), StringType)
    val others = Seq.fill(dice.oneOf(1, 20))(Literal(randomText(dice), StringType))
    val predicate = dice.oneOf(
      Contains(operand, needle),
      StartsWith(operand, needle),
      EndsWith(operand, needle),
      EqualTo(operand, needle),
      In(operand, needle +: others),
      GreaterThan(new StringLocate(needle, operand), Literal(0)),
      Not(EqualTo(new StringLocate(needle, operand), Literal(dice.below(2))))
    )
    check(predicate, text, values)
  }))

  test("LIKE patterns")(underEachCasing(campaign(1000) { dice =>
    val (operand, values, seen) = subject(dice)
    val escape = dice.oneOf('\\', '\\', '!', 'a', '%', '_')
    def pattern = dice.oneOf("%", "%", "") + stretch(dice, charactersOf(seen)).map { own =>
      if (dice.chance(0.04)) dice.oneOf("_", "_", "%", s"$own%", s"$escape$own")
      else if (s"%_$escape".contains(own)) s"$escape$own"
      else own
    }.mkString + dice.oneOf("%", "%", "")
    def several =
      Seq(pattern, pattern).map(UTF8String.fromString) ++ Option.when(dice.chance(0.2))(null)
    check(
      dice.oneOf(
        Like(operand, Literal(pattern), escape),
        LikeAny(operand, several),
        LikeAll(operand, several)),
      text,
      values)
  }))

  test("regular expressions")(campaign(4000) { dice =>
    val (operand, values, seen) = subject(dice)
    def item(own: String): String =
      if (dice.chance(0.5) && own.forall(_.isLetterOrDigit)) own
      else if (own.length == 1 && dice.chance(0.3)) "\\u%04x".format(own.head.toInt)
      else if (own.matches("\\p{Punct}")) "\\" + own
      else if (own.matches("\\s") && dice.chance(0.5)) dice.oneOf("\\s", "\\s+")
      else s"\\Q$own\\E"
    val noise =
      ("""? * + {0} {1} {0,2} {2} ?? ++ {1}{0} | . .* \b \B ^ $ \z \w \d? [^q]? []q]? [q[r]]? [\]q]? (?i) (?iu) (?x) (?s) (?m) """ +
        """(?U) (qqq)? (?:qqq|) (?!qqq) (?<!qqq) (?=.) (?<n>qqq)* \1 \Q\E \Qqqq\E? q{0} \0161? \cJ? \x{71}? \p{L}? # ( ) [ ] { } \""")
        .split(' ')
        .toSeq
    def regex(all: Seq[String]): String =
      if (all.size > 6 && dice.chance(0.5)) {
        val (left, right) = all.splitAt(dice.below(all.size))
        dice.oneOf(
          s"(${regex(left)}|qqq)",
          s"(?:qqq|${regex(left)})${dice.oneOf("", "+", "?")}") + regex(right)
      } else all.map(own => item(own) + (if (dice.chance(0.05)) dice.pick(noise) else "")).mkString
    val flags = dice.oneOf("", "", "(?i)", "(?iu)")
    val source = if (flags.isEmpty) seen else dice.oneOf(seen, seen.toUpperCase, seen.toLowerCase)
    val characters = stretch(dice, charactersOf(source))
    val shortened =
      UTF8String.fromString(characters.patch(dice.below(characters.size + 1), Nil, 1).mkString)
    check(RLike(operand, Literal(flags + regex(characters))), text, values :+ shortened)
  })

  test("casts from a VARIANT") {
    val json =
      ("""7 7.0 7.5 6.9 7.99999999999999999999999 -7.5 -0.0 0.4 0 1 7e0 1e10 1e-7 1e400 9007199254740993 """ +
        """9223372036854775807 0.1 0.30000001192 7.005 123456789012345678901234567890.5 true false null [7] {"a":7} "" "7" "007" "7.0" """ +
        """"+7" "7\t" "7d" "7e0" "0x1p3" "NaN" "inf" "1.0E10" "true" "t" "no" "東京" "2024" "2024-01-01" "2024-1-1" "2024-01-01T23:00" """ +
        s""""2024-01-02" "${"x" * 70}a" "${"x" * 70}b"""").split(' ').toSeq
    val values = json
      .flatMap(own => Seq(s"""{"a":[0,$own]}""", s"""{"b":[0,$own]}"""))
      .flatMap(own =>
        Try(VariantExpressionEvalUtils.parseJson(UTF8String.fromString(own), false, true)).toOption)
    val types = Seq(
      ByteType,
      LongType,
      FloatType,
      DoubleType,
      DecimalType(9, 2),
      DecimalType(38, 0),
      StringType,
      BooleanType,
      DateType,
      TimestampType,
      BinaryType)
    def get(from: Expression, path: String, as: DataType) =
      VariantGet(from, Literal(path), as, false, Some("UTC"))
    val outcomes = for {
      as <- types
      operand <- Seq(
        get(variant, "$.a[1]", as),
        Cast(
          get(get(variant, "$['a']", VariantType), "$[1]", VariantType),
          as,
          Some("UTC"),
          EvalMode.TRY))
      bound = BindReferences.bindReference(operand, Seq(variant))
      literal <- values
        .flatMap(value => Try(bound.eval(InternalRow(value))).toOption.flatMap(Option(_)))
        .distinct
    } yield check(EqualTo(operand, Literal(literal, as)), variant, values)
    assert(outcomes.size > 300 && outcomes.count { case (found, ruledOut) =>
      found > 0 && ruledOut > json.size / 2
    } > 0.95 * outcomes.size)
  }

  test("a pattern that is too large, too deep or not recognised asks nothing of the index") {
    val deep = "(" * 17 + "needle" + ")" * 17
    for (regex <- Seq(
        "needle" * 1000,
        deep,
        "(" * 4000,
        "(?x)need le",
        "(needle)\\1",
        "needle{2}{0}",
        "needle|q",
        "(needle"))
      assert(conditionOf(RLike(text, Literal(regex))) == Constraint.TRUE, regex)
    assert(conditionOf(Like(text, Literal("%needle%" * 50000), '\\')).searches.count == 1)
    val prefixes = (0 until 2000).map(n => Contains(text, Literal(s" 7$n")): Expression)
    val sought =
      ScanFilter.withKeys(prefixes.asJava, schema, indexed, SQLConf.get).may.searches.count
    assert(sought >= 256 && sought < 400)
    assert(conditionOf(Not(Contains(text, Literal("needle")))) == Constraint.TRUE)
  }
}
