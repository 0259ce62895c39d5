//===- Rows.cpp - Norms, sums and extremes along rows ---------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"
#include "Kernels/LongSum.h"
#include "Kernels/Shuffles.h"

namespace tune::rt::TUNE_ISA {
namespace {

/// Calls `visit(Constant<partial>, index, lanes that exist)` along a row.
template <typename Visit>
TUNE_INLINE void forEachVector(int64_t count, const Visit &visit) {
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes)
    visit(Constant<false>(), index, lanes);
  if (index < count)
    visit(Constant<true>(), index, count - index);
}

/// Lanes past the row's end are 0.
template <typename Partial>
TUNE_INLINE Floats read(Partial, const float *from, int64_t count) {
  return loadFloats<Partial::value>(reinterpret_cast<const char *>(from),
                                    count);
}

/// For each lane, the sum of (value - centre), or of its square.
template <bool Squared>
TUNE_INLINE Floats sumBlock(const float *row, int64_t count, float centre) {
  // Several sums, which shortens the chain of dependent additions.
  Floats sums[4] = {};
  auto add = [](Floats &sum, Floats values) {
    sum += Squared ? values * values : values;
  };
  int64_t done = 0;
  for (; done + 4 * lanes <= count; done += 4 * lanes) {
    TUNE_UNROLL
    for (int i = 0; i < 4; ++i)
      add(sums[i], load<Floats>(row + done + i * lanes) - centre);
  }
  forEachVector(count - done, [&](auto partial, int64_t index, int32_t used) {
    Floats values = read(partial, row + done + index, used) - centre;
    add(sums[0], laneNumbers() < used ? values : Floats{});
  });
  return sums[0] + sums[1] + (sums[2] + sums[3]);
}

template <bool Squared>
TUNE_INLINE float sumAround(const float *row, int64_t count, float centre) {
  constexpr int64_t block = blockTerms * 4 * lanes;
  if (__builtin_expect(count <= block, 1))
    return sumOfLanes(sumBlock<Squared>(row, count, centre));
  LongSum total;
  for (int64_t done = 0; done < count; done += block)
    total.add(sumBlock<Squared>(row + done, min(count - done, block), centre));
  return sumOfLanes(total.rounded());
}

/// Each stage is one long chain for a row, so a few rows take it in turn.
void normalize(const NormArgs &shared) {
  const NormArgs args = shared;
  const auto length = static_cast<float>(args.length);
  // They stay in the first-level cache.
  const int64_t together = min<int64_t>(lanes, 1 + 4096 / args.length);
  for (int64_t first = 0; first < args.rows; first += together) {
    const int64_t rows = min(args.rows - first, together);
    const float *from = args.input + first * args.length;
    float *to = args.output + first * args.length;
    float means[lanes] = {}, factors[lanes];
    for (int64_t row = 0; row < rows && args.centres; ++row)
      means[row] =
          sumAround<false>(from + row * args.length, args.length, 0) / length;
    for (int64_t row = 0; row < rows; ++row)
      factors[row] =
          sumAround<true>(from + row * args.length, args.length, means[row]) /
          length;
    for (int64_t row = 0; row < rows; ++row)
      factors[row] = 1 / __builtin_sqrtf(factors[row] + args.epsilon);
    for (int64_t row = 0; row < rows;
         ++row, from += args.length, to += args.length) {
      const float mean = means[row], factor = factors[row];
      forEachVector(
          args.length, [&](auto partial, int64_t index, int64_t used) {
            Floats values = (read(partial, from + index, used) - mean) * factor;
            if (args.scale)
              values *= read(partial, args.scale + index, used);
            if (args.shift)
              values += read(partial, args.shift + index, used);
            if constexpr (decltype(partial)::value)
              storePart(to + index, values, used * 4);
            else
              store(to + index, values);
          });
    }
  }
}

/// A minimum is the maximum with both signs turned. NaN wins.
void foldExtremes(const FoldArgs &args, const float *from, float *to) {
  const float sign = args.kind == FoldArgs::Min ? -1 : 1;
  const Floats lowest = splat(-__builtin_inff());
  auto greater = [](Floats a, Floats b) { return isNan(a) ? a : max(a, b); };
  if (args.inner == 1) {
    Floats most = lowest;
    forEachVector(args.count, [&](auto partial, int64_t index, int32_t used) {
      Floats values = read(partial, from + index, used) * sign;
      most = greater(laneNumbers() < used ? values : lowest, most);
    });
    *to = foldLanes(most, greater)[0] * sign;
    return;
  }
  forEachVector(args.inner, [&](auto partial, int64_t index, int64_t used) {
    Floats most = lowest;
    TUNE_NO_UNROLL
    for (int64_t i = 0; i < args.count; ++i)
      most = greater(read(partial, from + i * args.inner + index, used) * sign,
                     most);
    storePart(to + index, most * sign, used * 4);
  });
}

void fold(const FoldArgs &shared) {
  const FoldArgs args = shared;
  for (int64_t i = 0; i < args.outer; ++i) {
    const float *from = args.input + i * args.count * args.inner;
    if (args.kind == FoldArgs::Sum)
      args.output[i] = sumAround<false>(from, args.count, 0) * args.factor;
    else
      foldExtremes(args, from, args.output + i * args.inner);
  }
}

} // namespace

void addRows(KernelTable &table) {
  table.normalize = normalize;
  table.fold = fold;
}

} // namespace tune::rt::TUNE_ISA
