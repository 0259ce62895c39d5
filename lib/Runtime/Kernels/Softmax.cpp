//===- Softmax.cpp - Softmax, and the weights of attention ----------------===//
//
// Register tile: one vector of each of four rows. Rows shorter than half a
// vector are turned on their side, so that each lane has one of them.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Exponential.h"
#include "Kernels/Families.h"
#include "Kernels/Finish.h"
#include "Kernels/LongSum.h"
#include "Kernels/Shuffles.h"

namespace tune::rt::TUNE_ISA {
namespace {

/// Where the search for the greatest score starts. Unlike -infinity, it gives a
/// row of nothing else weights of 0.
constexpr float lowestFloat = -__FLT_MAX__;

/// For integer weights, NaN counts as -infinity.
template <bool Rounds>
TUNE_INLINE Floats exponentOf(Floats score, Floats top) {
  Floats exponent = (score - top) * log2OfE, least = splat(-127.0F);
  return Rounds ? max(exponent, least) : max(least, exponent);
}

/// `Count` rows from `first` on. The last row stands in for those after it.
template <bool Rounds, bool Masked>
class RowBatch {
public:
  static constexpr int Count = batchVectors; // NOLINT(*-identifier-naming)

  TUNE_INLINE RowBatch(const SoftmaxArgs &args, int64_t first) : args(args) {
    TUNE_FOR_BATCH(i) {
      rows[i] = min(first + i, args.rows - 1);
      tops[i] = splat(lowestFloat);
      sums[i] = Sums{};
    }
  }

  TUNE_INLINE void run() {
    int64_t whole = args.length / lanes * lanes;
    for (int64_t at = 0; at < whole; at += lanes)
      raiseTops<false>(at);
    if (whole < args.length)
      raiseTops<true>(whole);
    TUNE_FOR_BATCH(i)
    tops[i] = foldLanes(tops[i], [](Floats a, Floats b) { return max(a, b); });
    if (!Rounds && __builtin_expect(whole > blockTerms * lanes, 0))
      weighInBlocks(whole);
    else
      for (int64_t at = 0; at < whole; at += lanes)
        weigh<false>(at);
    if (whole < args.length)
      weigh<true>(whole);
    TUNE_FOR_BATCH(i) args.totals[rows[i]] = sumOfLanes(sums[i]);
  }

private:
  using Sums = decltype([] {
    if constexpr (Rounds)
      return Ints{};
    else
      return Floats{};
  }());

  /// -infinity past the row's end.
  template <bool Partial>
  TUNE_INLINE Floats scoresAt(int64_t row, int64_t at) const {
    auto left = static_cast<int32_t>(args.length - at);
    auto read = [&](const float *from) {
      return loadFloats<Partial>(reinterpret_cast<const char *>(from + at),
                                 left);
    };
    const float *from = args.scores + row * args.scoreStride;
    Floats scores = args.isPadded ? load<Floats>(from + at) : read(from);
    if constexpr (!Rounds)
      scores *= args.scale;
    if constexpr (Masked)
      scores += read(args.mask + row * args.maskStride);
    return !Partial               ? scores
           : laneNumbers() < left ? scores
                                  : splat(-__builtin_inff());
  }

  template <bool Partial>
  TUNE_INLINE void raiseTops(int64_t at) {
    TUNE_FOR_BATCH(i) tops[i] = max(scoresAt<Partial>(rows[i], at), tops[i]);
  }

  template <bool Partial>
  TUNE_INLINE void weigh(int64_t at) {
    Floats weights[Count];
    TUNE_FOR_BATCH(i)
    weights[i] = exponentOf<Rounds>(scoresAt<Partial>(rows[i], at), tops[i]);
    raiseTwo<Rounds>(weights);
    TUNE_FOR_BATCH(i) {
      char *to = args.weights + rows[i] * args.weightStride;
      if constexpr (Rounds) {
        Floats shifted =
            multiplyAdd(weights[i], splat(args.levels), splat(roundingShift));
        Ints whole = bitCast<Ints>(shifted) & INT16_MAX;
        sums[i] += whole;
        store(to + at * 2, __builtin_convertvector(whole, LaneShorts));
      } else {
        sums[i] += weights[i];
        if (Partial && !args.isPadded)
          storePart(to + at * 4, weights[i], (args.length - at) * 4);
        else
          store(to + at * 4, weights[i]);
      }
    }
  }

  TUNE_INLINE void weighInBlocks(int64_t whole) {
    if constexpr (!Rounds) {
      LongSum totals[Count];
      for (int64_t at = 0; at < whole;) {
        TUNE_FOR_BATCH(i) sums[i] = Floats{};
        for (int64_t end = min(at + blockTerms * lanes, whole); at < end;
             at += lanes)
          weigh<false>(at);
        TUNE_FOR_BATCH(i) totals[i].add(sums[i]);
      }
      TUNE_FOR_BATCH(i) sums[i] = totals[i].rounded();
    }
  }

  const SoftmaxArgs &args;
  int64_t rows[Count];
  Floats tops[Count];
  Sums sums[Count];
};

template <bool Rounds, bool Masked>
void weighAll(const SoftmaxArgs &shared) {
  // A copy cannot be changed by the stores, and so stays in registers.
  const SoftmaxArgs args = shared;
  for (int64_t row = 0; row < args.rows; row += batchVectors)
    RowBatch<Rounds, Masked>(args, row).run();
}

void weighRows(const SoftmaxArgs &args) {
  if (args.levels > 0)
    (args.mask ? weighAll<true, true> : weighAll<true, false>)(args);
  else
    (args.mask ? weighAll<false, true> : weighAll<false, false>)(args);
}

/// Up to `lanes` rows of `Length`.
template <int Length>
TUNE_INLINE void softmaxSideways(const float *from, float *to, int64_t rows) {
  constexpr int Count = Length; // NOLINT(*-identifier-naming)
  Floats columns[Count] = {}, top = splat(lowestFloat), total = {};
  for (int64_t row = 0; row < rows; ++row) {
    TUNE_FOR_BATCH(i) columns[i][row] = from[row * Length + i];
  }
  TUNE_FOR_BATCH(i) top = max(columns[i], top);
  TUNE_FOR_BATCH(i) columns[i] = exponentOf<false>(columns[i], top);
  raiseTwo(columns);
  TUNE_FOR_BATCH(i) total += columns[i];
  TUNE_FOR_BATCH(i) columns[i] *= 1.0F / total;
  for (int64_t row = 0; row < rows; ++row) {
    TUNE_FOR_BATCH(i) to[row * Length + i] = columns[i][row];
  }
}

void softmax(const float *from, float *to, int64_t rows, int64_t length) {
  constexpr int longestSideways = 4;
  if (length <= longestSideways)
    return withConstant<longestSideways>(length, [&](auto constant) {
      constexpr int size = decltype(constant)::value;
      int64_t row = 0;
      for (; row + lanes <= rows; row += lanes)
        softmaxSideways<size>(from + row * size, to + row * size, lanes);
      softmaxSideways<size>(from + row * size, to + row * size, rows - row);
    });
  float totals[batchVectors];
  for (int64_t row = 0; row < rows; row += batchVectors) {
    int64_t count = min<int64_t>(rows - row, batchVectors);
    weighAll<false, false>(
        {.scores = from + row * length,
         .scoreStride = length,
         .rows = count,
         .length = length,
         .scale = 1,
         .weights = reinterpret_cast<char *>(to + row * length),
         .weightStride = length * 4,
         .totals = totals});
    for (int64_t i = 0; i < count; ++i) {
      float factor = 1 / totals[i];
      for (int64_t at = 0; at < length; ++at)
        to[(row + i) * length + at] *= factor;
    }
  }
}

} // namespace

void addSoftmax(KernelTable &table) {
  table.weighRows = weighRows;
  table.softmax = softmax;
}

} // namespace tune::rt::TUNE_ISA
