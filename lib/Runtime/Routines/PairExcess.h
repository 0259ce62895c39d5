//===- PairExcess.h - Weights too large for 16-bit pair sums ----*- C++ -*-===//
//
// AVX2 multiplies bytes faster than i16, but saturates the sum of each pair of
// products at 16 bits. That cannot happen while the two weights add up to at
// most 128 in magnitude, as most do. What the others have beyond that is taken
// out of them and multiplied in extra steps, so the total stays exact.
//
// It is faster still to add the pairs of two words before they are widened.
// Then the limit holds for four weights: for the positive ones, and for the
// negative.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_PAIREXCESS_H
#define TUNE_LIB_RUNTIME_ROUTINES_PAIREXCESS_H

#include <cstdint>
#include <optional>
#include <vector>

namespace tune::rt {

/// The pairs that the extra steps cover, two each and in ascending order, for a
/// vector of `channels` channels whose weights are `runs` runs of `runLength`.
/// A run starts a new word. Nothing if words are joined and four weights are
/// too large even so.
std::optional<std::vector<int32_t>>
findExcessPairs(const int8_t *weights, int64_t channels, int64_t runs,
                int64_t runLength, bool joinsWords);

/// Moves all that fits of the first pair of each of `words` packed words to the
/// first pair of the words of `excess`.
void moveExcess(int8_t *weights, int8_t *excess, int64_t words);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_PAIREXCESS_H
