//===- Rows.cpp - Norms, and what scales each row on its own --------------===//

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

void normalize(const NormArgs &shared) {
  const NormArgs args = shared;
  auto length = static_cast<float>(args.length);
  for (int64_t row = 0; row < args.rows; ++row) {
    const float *from = args.input + row * args.length;
    float *to = args.output + row * args.length;
    float mean =
        args.centres ? sumAround<false>(from, args.length, 0) / length : 0;
    float variance = sumAround<true>(from, args.length, mean) / length;
    float factor = 1 / __builtin_sqrtf(variance + args.epsilon);
    forEachVector(args.length, [&](auto partial, int64_t index, int64_t used) {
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

RowRange rowRange(const float *row, int64_t count) {
  Floats low = {}, high = {};
  Ints sawNan = {};
  forEachVector(count, [&](auto partial, int64_t index, int64_t used) {
    Floats values = read(partial, row + index, used);
    low = min(values, low);
    high = max(values, high);
    sawNan |= isNan(values);
  });
  auto least = [](Floats a, Floats b) { return min(a, b); };
  auto greatest = [](Floats a, Floats b) { return max(a, b); };
  return {foldLanes(low, least)[0], sumOfLanes(sawNan) != 0
                                        ? __builtin_nanf("")
                                        : foldLanes(high, greatest)[0]};
}

/// One vector of channels of `Rows` rows, whose sums are `stride` bytes apart.
template <bool Partial, int Rows>
TUNE_INLINE void finishScaledTile(const ScaledRowsArgs &args, int64_t row,
                                  int64_t done, int64_t stride) {
  const Epilogue &epilogue = args.epilogue;
  int64_t channel = args.firstChannel + done, count = args.channels - done;
  int64_t index = row * epilogue.channels + channel;
  Floats tile[Rows][1];
  TUNE_UNROLL
  for (int r = 0; r < Rows; ++r) {
    RowScale scale = args.scales[row + r];
    UInts centred =
        load<UInts>(args.sums + (row + r) * stride + done * wordBytes) -
        load<UInts>(args.weightSums + channel) *
            static_cast<uint32_t>(scale.zeroPoint);
    tile[r][0] = toFloats(bitCast<Ints>(centred)) *
                     load<Floats>(epilogue.multipliers + channel) *
                     scale.scale +
                 load<Floats>(epilogue.bias + channel * 4);
    if (epilogue.residual)
      tile[r][0] += loadFloats<Partial>(
          epilogue.residual + (index + r * epilogue.channels) * 4, count);
  }
  storeTile<Partial>(tile, epilogue.stage, epilogue.output, index,
                     epilogue.channels, count);
}

template <int Rows>
TUNE_INLINE void finishScaledBand(const ScaledRowsArgs &args, int64_t row) {
  int64_t stride = (args.channels + lanes - 1) / lanes * vectorBytes, done = 0;
  for (; done + lanes <= args.channels; done += lanes)
    finishScaledTile<false, Rows>(args, row, done, stride);
  if (done < args.channels)
    finishScaledTile<true, Rows>(args, row, done, stride);
}

void finishScaledRows(const ScaledRowsArgs &shared) {
  const ScaledRowsArgs args = shared;
  int64_t row = 0;
  for (; row + 4 <= args.rows; row += 4)
    finishScaledBand<4>(args, row);
  for (; row < args.rows; ++row)
    finishScaledBand<1>(args, row);
}

} // namespace

void addRows(KernelTable &table) {
  table.normalize = normalize;
  table.rowRange = rowRange;
  table.finishScaledRows = finishScaledRows;
}

} // namespace tune::rt::TUNE_ISA
