//===- SizeTest.cpp - The normal form of sizes ----------------------------===//

#include "tune/Dialect/Tune/Size.h"

#include <gtest/gtest.h>

#include <random>

namespace tune {
namespace {

/// Text that is not negative for any symbols.
std::string drawFormula(std::mt19937 &random, int depth) {
  if (depth == 0)
    return random() % 3 ? std::string(1, "abc"[random() % 3])
                        : std::to_string(random() % 9);
  const std::string lhs = drawFormula(random, depth - 1);
  const std::string rhs =
      drawFormula(random, static_cast<int>(random() % depth));
  switch (random() % 5) {
  case 0:
    return concat("(", lhs, " * ", rhs, ")");
  case 1:
    return concat("(", lhs, " / ", 1 + random() % 4, ")");
  case 2:
    return concat("min(", lhs, ", ", rhs, ")");
  case 3:
    return concat("(", lhs, " - min(", lhs, ", ", rhs, "))");
  default:
    return concat("(", lhs, " + ", rhs, ")");
  }
}

Size parse(std::string_view formula) {
  return Size::parse(formula).value_or(-1);
}

TEST(Size, TheNormalFormKeepsValuesAndOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const std::string text = drawFormula(random, 3),
                      other = drawFormula(random, 2);
    SCOPED_TRACE(concat(text, " and ", other));
    const Size size = parse(text);
    ASSERT_TRUE(size.isValid());
    const std::string normal = size.getFormula();
    const bool isAtLeast = size.isAtLeast(parse(other));
    for (int point = 0; point < 10; ++point) {
      const rt::Symbols at = {
          {"a", random() % 4}, {"b", random() % 12}, {"c", random() % 40}};
      ASSERT_EQ(rt::evaluate(normal, at), rt::evaluate(text, at)) << normal;
      ASSERT_TRUE(!isAtLeast ||
                  rt::evaluate(text, at) >= rt::evaluate(other, at));
    }
  }
}

TEST(Size, StridesInARowBecomeOneQuotient) {
  EXPECT_EQ(parse("((h - 1) / 2 + 1 - 1) / 2 + 1").getFormula(), "(h + 3) / 4");
  EXPECT_EQ(parse("(a * b * 6) / 3"), parse("2 * b * a"));
  EXPECT_NE(parse("a / 2 * 2"), parse("a"));
}

TEST(Formula, RoundsDownAndRefusesWhatHasNoValue) {
  const rt::Symbols at = {{"n", 3}};
  EXPECT_EQ(rt::evaluate("(2 - n) / 2", at), -1);
  EXPECT_EQ(rt::evaluate("min(n, 2) * 4 <= 2 * n + 2", at), 1);
  for (const char *text : {"", "m", "n +", "(n", "n n", "n / (n - 3)",
                           "9223372036854775807 + n", "99999999999999999999"})
    EXPECT_EQ(rt::evaluate(text, at), std::nullopt) << text;
}

} // namespace
} // namespace tune
