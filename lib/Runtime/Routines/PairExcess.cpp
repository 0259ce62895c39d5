//===- PairExcess.cpp - Weights too large for 16-bit pair sums ------------===//

#include "Routines/PairExcess.h"

#include "Memory.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tune::rt {
namespace {

constexpr int limit = INT16_MAX / UINT8_MAX;

/// For each pair of a run, the sum of its positive weights, and that of its
/// negative ones. In 16 bits, the loops vectorise well.
void sumPairs(const int8_t *weights, int64_t count, int16_t *__restrict above,
              int16_t *__restrict below) {
  for (int64_t pair = 0; pair < count / 2; ++pair) {
    int16_t both;
    std::memcpy(&both, weights + 2 * pair, sizeof both);
    const auto first =
                   static_cast<int16_t>(static_cast<int16_t>(both << 8) >> 8),
               second = static_cast<int16_t>(both >> 8);
    above[pair] = static_cast<int16_t>(std::max<int16_t>(first, 0) +
                                       std::max<int16_t>(second, 0));
    below[pair] = static_cast<int16_t>(above[pair] - first - second);
  }
  if (count % 2 != 0) {
    above[count / 2] = std::max<int16_t>(weights[count - 1], 0);
    below[count / 2] =
        static_cast<int16_t>(above[count / 2] - weights[count - 1]);
  }
}

} // namespace

std::optional<std::vector<int32_t>>
findExcessPairs(const int8_t *weights, int64_t channels, int64_t runs,
                int64_t runLength, bool joinsWords) {
  const int64_t runPairs = roundUp(runLength, 4) / 2, count = runs * runPairs;
  // The greatest sums of any channel: of a pair, and with the next word's.
  std::vector<int16_t> alone(count), joined(count);
  std::vector<int16_t> above(runPairs + 2), below(runPairs + 2);
  for (int64_t i = 0; i < channels * runs; ++i, weights += runLength) {
    sumPairs(weights, runLength, above.data(), below.data());
    int16_t *__restrict one = &alone[i % runs * runPairs];
    int16_t *__restrict two = &joined[i % runs * runPairs];
    for (int64_t pair = 0; pair < runPairs; ++pair) {
      one[pair] = std::max({one[pair], above[pair], below[pair]});
      two[pair] = std::max(
          {two[pair], static_cast<int16_t>(above[pair] + above[pair + 2]),
           static_cast<int16_t>(below[pair] + below[pair + 2])});
    }
  }
  std::vector<bool> isCovered(count);
  for (int64_t pair = 0; pair < count; ++pair) {
    const int64_t inRun = pair % runPairs, other = pair + 2;
    if (!joinsWords || (inRun | 2) >= runPairs) {
      isCovered[pair] = alone[pair] > limit;
    } else if (inRun % 4 < 2 && joined[pair] > limit) {
      // A step takes up to `limit` of a pair's sum, which leaves less than
      // that.
      if (joined[pair] > 3 * limit)
        return std::nullopt;
      const bool needsBoth = joined[pair] > 2 * limit ||
                             std::min(alone[pair], alone[other]) > limit;
      isCovered[pair] = needsBoth || alone[pair] > alone[other];
      isCovered[other] = needsBoth || alone[pair] <= alone[other];
    }
  }
  // One that is left over takes any other along.
  if (std::ranges::count(isCovered, true) % 2 != 0)
    *std::ranges::find(isCovered, false) = true;
  std::vector<int32_t> pairs;
  for (int32_t pair = 0; pair < count; ++pair)
    if (isCovered[pair])
      pairs.push_back(pair);
  return pairs;
}

void moveExcess(int8_t *weights, int8_t *excess, int64_t words) {
  for (int64_t i = 1; i < 4 * words; i += 4) {
    const int8_t first = std::exchange(weights[i - 1], 0);
    excess[i - 1] = first;
    excess[i] = static_cast<int8_t>(
        std::clamp(first + weights[i], -limit, limit) - first);
    weights[i] -= excess[i];
  }
}

} // namespace tune::rt
