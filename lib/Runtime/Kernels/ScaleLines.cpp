//===- ScaleLines.cpp - Runs of f32 to i16, with one scale ----------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"
#include "Kernels/Shuffles.h"

namespace tune::rt::TUNE_ISA {
namespace {

/// The bits of magnitudes are in order as integers, with a NaN above them.
float findPeak(const float *from, int64_t count) {
  constexpr int vectors = 4;
  Ints peaks[vectors] = {};
  int64_t at = 0;
  TUNE_NO_UNROLL
  for (; at + vectors * lanes <= count; at += vectors * lanes) {
    TUNE_UNROLL
    for (int v = 0; v < vectors; ++v)
      peaks[v] = max(peaks[v], load<Ints>(from + at + v * lanes) & INT32_MAX);
  }
  Ints peak = max(max(peaks[0], peaks[1]), max(peaks[2], peaks[3]));
  TUNE_NO_UNROLL
  for (; at + lanes <= count; at += lanes)
    peak = max(peak, load<Ints>(from + at) & INT32_MAX);
  if (at < count)
    peak = max(peak, loadPart<Ints>(from + at, (count - at) * 4) & INT32_MAX);
  return bitCast<float>(
      +foldLanes(peak, [](Ints a, Ints b) { return max(a, b); })[0]);
}

struct LowHalves {
  static constexpr int source(int i) { return 2 * i; }
};

void roundToShorts(const float *from, int16_t *to, int64_t count,
                   float factor) {
  // The sum's last bits are the integer, since they are worth 1.
  auto round = [&](Floats values) {
    return bitCast<Shorts>(
        multiplyAdd(values, splat(factor), splat(12582912.0F)));
  };
  auto narrow = [&](int64_t at, Floats first, Floats second) {
    store(to + at, shuffle<LowHalves>(round(first), round(second)));
  };
  int64_t at = 0;
  for (; at + 2 * lanes <= count; at += 2 * lanes)
    narrow(at, load<Floats>(from + at), load<Floats>(from + at + lanes));
  if (const int64_t left = count - at; left > lanes)
    narrow(at, load<Floats>(from + at),
           loadPart<Floats>(from + at + lanes, (left - lanes) * 4));
  else if (left > 0)
    narrow(at, loadPart<Floats>(from + at, left * 4), Floats{});
}

} // namespace

void addScaleLines(KernelTable &table) {
  table.findPeak = findPeak;
  table.roundToShorts = roundToShorts;
}

} // namespace tune::rt::TUNE_ISA
