//===- PairExcess.cpp - Weights too large for 16-bit pair sums ------------===//

#include "Routines/PairExcess.h"

#include "Memory.h"

#include <algorithm>

namespace tune::rt {
namespace {

/// If not 0, it has the sign of `second` and is no larger.
int excessOf(int first, int second) {
  constexpr int limit = INT16_MAX / UINT8_MAX;
  return first + second - std::clamp(first + second, -limit, limit);
}

} // namespace

std::vector<int32_t> findExcessPairs(const int8_t *weights, int64_t channels,
                                     int64_t runs, int64_t runLength) {
  int64_t runPairs = roundUp(runLength, 4) / 2;
  std::vector<uint8_t> exceeds(runs * runPairs);
  for (int64_t i = 0; i < channels * runs; ++i, weights += runLength) {
    uint8_t *flags = &exceeds[i % runs * runPairs];
    for (int64_t pair = 0; pair < runLength / 2; ++pair)
      flags[pair] |= excessOf(weights[2 * pair], weights[2 * pair + 1]) != 0;
  }
  std::vector<int32_t> pairs;
  for (int32_t pair = 0; pair < runs * runPairs; ++pair)
    if (exceeds[pair])
      pairs.push_back(pair);
  // One that is left over takes the other half of its own word along.
  if (pairs.size() % 2 != 0) {
    pairs.back() &= ~1;
    pairs.push_back(pairs.back() + 1);
  }
  return pairs;
}

void moveExcess(int8_t *weights, int8_t *excess, int64_t words) {
  for (int64_t i = 1; i < 4 * words; i += 4) {
    excess[i] = static_cast<int8_t>(excessOf(weights[i - 1], weights[i]));
    weights[i] -= excess[i];
  }
}

} // namespace tune::rt
