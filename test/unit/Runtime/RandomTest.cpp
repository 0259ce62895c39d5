//===- RandomTest.cpp - The random op -------------------------------------===//

#include "GraphMaker.h"
#include "Harness.h"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>
#include <numbers>

namespace tune::rt::test {
namespace {

/// Odd, since values are drawn in pairs.
constexpr int64_t drawCount = 40'001;

Graph makeNoise(const char *kind, int64_t seed) {
  GraphMaker maker(Precision::F32, 0);
  const TensorId source = maker.graph.addTensor(
      {"seed", ElementType::I64, {}, {}, ownData(Integers{seed})});
  maker.layer("random", {source},
              {{"kind", kind}, {"shape", Integers{drawCount}}});
  return maker.finish();
}

Reals drawFirst(const char *kind, int64_t seed, int threads = 1) {
  return run(makeNoise(kind, seed), {}, {*selectIsa(), threads})[0];
}

Reals drawNext(Session &session) {
  Reals values(drawCount);
  void *const output = values.data();
  EXPECT_TRUE(session.run({}, {&output, 1}));
  return values;
}

/// Kolmogorov and Smirnov's test, at a level of 0.1%.
void expectDistribution(Reals values, double (*shareBelow)(double)) {
  std::ranges::sort(values);
  double distance = 0;
  for (int64_t i = 0; i < drawCount; ++i)
    distance = std::max(
        distance, std::abs(shareBelow(values[i]) - (i + 0.5) / drawCount));
  EXPECT_LT(distance, 1.95 / std::sqrt(drawCount));
}

/// Of standard normal values, and of their squares, to four standard errors.
void expectUncorrelated(const Reals &a, const Reals &b, int64_t lag = 0) {
  double products = 0, squares = 0;
  for (int64_t i = lag; i < drawCount; ++i) {
    const double x = a[i], y = b[i - lag];
    products += x * y;
    squares += (x * x - 1) * (y * y - 1) / 2;
  }
  EXPECT_NEAR(products, 0, 4 * std::sqrt(drawCount)) << "lag " << lag;
  EXPECT_NEAR(squares, 0, 4 * std::sqrt(drawCount)) << "lag " << lag;
}

TEST(RandomOp, UniformValuesFillTheUnitInterval) {
  const Reals values = drawFirst("uniform", 0);
  EXPECT_GE(std::ranges::min(values), 0);
  EXPECT_LT(std::ranges::max(values), 1);
  expectDistribution(values, [](double x) { return x; });
}

TEST(RandomOp, NormalValuesAreStandardAndIndependent) {
  const Reals values = drawFirst("normal", -5);
  expectDistribution(
      values, [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; });
  for (int64_t lag : {1, 2, 3})
    expectUncorrelated(values, values, lag);
}

TEST(RandomOp, ValuesFollowFromTheSeedAndTheNumberOfTheRun) {
  const auto program = *Program::prepare(makeNoise("normal", 7), {});
  Result<Session> session = Session::create(program),
                  other = Session::create(program);
  const Reals first = drawNext(*session), second = drawNext(*session);
  EXPECT_EQ(first, drawFirst("normal", 7, 3));
  EXPECT_EQ(first, drawNext(*other));
  EXPECT_EQ(second, drawNext(*other));
  for (int64_t lag : {0, 2}) {
    expectUncorrelated(first, second, lag);
    expectUncorrelated(second, drawFirst("normal", 8), lag);
    expectUncorrelated(first, drawFirst("normal", 8), lag);
  }
  session->repeatsNoise = true;
  EXPECT_EQ(drawNext(*session), first);
  EXPECT_EQ(drawNext(*session), first);
}

} // namespace
} // namespace tune::rt::test
