//===- SuggestTest.cpp - Tests of name suggestions ------------------------===//

#include "tune/Support/Suggest.h"

#include <gtest/gtest.h>

using namespace tune;
using Names = std::vector<std::string>;

TEST(SuggestTest, FindsTheNearestName) {
  Names known = {"input", "output", "threads", "runs"};
  EXPECT_EQ(nearestName("ouput", known), "output");
  EXPECT_EQ(nearestName("THREAD", known), "threads");
  EXPECT_EQ(nearestName("ab", Names{"abcd", "ba"}), "ba");
  EXPECT_EQ(nearestName("conv", Names{"conv2", "conv1"}), "conv2");
  EXPECT_EQ(didYouMean("rnus", known), "; did you mean 'runs'?");
  EXPECT_EQ(didYouMean("runs", {}), "");
}

TEST(SuggestTest, QuotesLists) {
  EXPECT_EQ(quoteNames({}), "none");
  EXPECT_EQ(quoteNames(Names{"a"}), "'a'");
  EXPECT_EQ(quoteNames(Names{"a", "b", "c"}), "'a', 'b' and 'c'");
  EXPECT_TRUE(quoteNames(Names(20, "a")).ends_with("'a', 'a' and 12 more"));
}
