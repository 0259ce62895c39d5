//===- PairExcess.cpp - Weights too large for 16-bit pair sums ------------===//

#include "Routines/PairExcess.h"

#include "Memory.h"

#include <algorithm>
#include <cstring>

namespace tune::rt {
namespace {

constexpr int limit = INT16_MAX / UINT8_MAX;

/// If not 0, it has the sign of `second` and is no larger.
int excessOf(int first, int second) {
  return first + second - std::clamp(first + second, -limit, limit);
}

} // namespace

std::vector<int32_t> findExcessPairs(const int8_t *weights, int64_t channels,
                                     int64_t runs, int64_t runLength) {
  int64_t runPairs = roundUp(runLength, 4) / 2;
  // Negative where a pair has any excess. In 16 bits, the loop vectorises well.
  std::vector<int16_t> room(runs * runPairs);
  for (int64_t i = 0; i < channels * runs; ++i, weights += runLength) {
    int16_t *__restrict least = &room[i % runs * runPairs];
    for (int64_t pair = 0; pair < runLength / 2; ++pair) {
      int16_t both;
      std::memcpy(&both, weights + 2 * pair, sizeof both);
      auto sum = static_cast<int16_t>((both >> 8) + static_cast<int8_t>(both));
      least[pair] |= static_cast<int16_t>((limit - sum) | (limit + sum));
    }
  }
  std::vector<int32_t> pairs;
  for (int32_t pair = 0; pair < runs * runPairs; ++pair)
    if (room[pair] < 0)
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
