//===- Rolling.cpp - 3x3 depthwise conv in f32, along the rows ------------===//
//
// Register tile: for one vector of channels and up to 4 output rows, the sums
// of each output column that the current input column reaches. The weights stay
// in registers, each input is loaded once, and padded columns cost nothing.
//
// Packed layout: as in Sliding.cpp, with blocks of one vector.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {
namespace {

constexpr int taps = 3;
constexpr int mostRows = registers >= 32 ? 4 : 3;

template <int Stride, int Rows>
class Roller {
public:
  static constexpr int lineCount = (Rows - 1) * Stride + taps;

  /// `lines` are the input rows under the tile.
  TUNE_INLINE Roller(const DepthwiseArgs &args,
                     const char *const (&lines)[lineCount], const char *weights,
                     int64_t channel)
      : args(args), lines(lines), weights(weights), channel(channel),
        bias(load<Floats>(args.epilogue.bias + channel * wordBytes)) {
    TUNE_UNROLL
    for (int i = 0; i < live * Rows; ++i)
      sums[i / Rows][i % Rows] = bias;
    TUNE_UNROLL
    for (int i = 0; i < heldWeights; ++i)
      held[i] = load<Ints>(weights + i * vectorBytes);
  }

  TUNE_INLINE void run(char *to) {
    const int64_t pixelBytes = args.epilogue.channels * wordBytes;
    // In bytes, so that one counter serves.
    const uint64_t lineBytes = args.width * pixelBytes;
    const int64_t start = args.startColumn * pixelBytes + channel * wordBytes,
                  full = start + live * Stride * pixelBytes;
    const int64_t rowBytes = args.outputWidth * pixelBytes;
    to += channel * wordBytes;
    const char *end = to + rowBytes;
    TUNE_NO_UNROLL
    for (int64_t offset = start; to != end;) {
      ageSums<live - 1>();
      TUNE_UNROLL
      for (int phase = 0; phase < Stride; ++phase, offset += pixelBytes) {
        // Or the compiler advances a pointer for each line.
        __asm__("" : "+r"(offset), "+r"(weights));
        if (__builtin_expect(static_cast<uint64_t>(offset) < lineBytes, 1))
          addColumn(phase, offset);
      }
      if (__builtin_expect(offset >= full, 1)) {
        finishOldest(to, rowBytes);
        to += pixelBytes;
      }
    }
  }

private:
  /// The output columns that one input column reaches, at most.
  static constexpr int live = (taps + Stride - 1) / Stride;
  static constexpr int heldWeights = registers >= 32 ? taps * taps : 1;

  /// As a loop, this would become a memmove, and keep the sums in memory.
  template <int Age>
  TUNE_INLINE void ageSums() {
    TUNE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if constexpr (Age > 0)
        sums[Age][r] = sums[Age - 1][r];
      else
        sums[0][r] = bias;
    }
    if constexpr (Age > 0)
      ageSums<Age - 1>();
  }

  TUNE_INLINE void addColumn(int phase, int64_t offset) {
    TUNE_UNROLL
    for (int row = 0; row < taps; ++row) {
      TUNE_UNROLL
      for (int tap = phase; tap < taps; tap += Stride) {
        const int index = row * taps + tap;
        const Ints factors = index < heldWeights
                                 ? held[index]
                                 : load<Ints>(weights + index * vectorBytes);
        TUNE_UNROLL
        for (int r = 0; r < Rows; ++r)
          FloatDot::add(sums[tap / Stride][r],
                        load<Ints>(lines[r * Stride + row] + offset), factors);
      }
    }
  }

  TUNE_INLINE void finishOldest(char *to, int64_t rowBytes) const {
    const OutputStage &stage = args.epilogue.stage;
    Floats tile[Rows][1];
    TUNE_UNROLL
    for (int r = 0; r < Rows; ++r)
      tile[r][0] = sums[live - 1][r];
    if (stage.curve == OutputStage::HardSwish)
      applyHardSwish(tile, stage);
    storeAsFloats<false>(tile, stage, to, rowBytes, lanes,
                         args.epilogue.factors, channel);
  }

  const DepthwiseArgs &args;
  const char *const (&lines)[lineCount];
  const char *weights;
  const int64_t channel;
  const Floats bias;
  Ints held[heldWeights];
  /// By the number of steps since their first input column.
  Floats sums[live][Rows];
};

template <int Stride, int Rows>
TUNE_NOINLINE void rollRows(const DepthwiseArgs &shared, int64_t first,
                            int64_t tiles) {
  const DepthwiseArgs args = shared;
  const int64_t channels = args.epilogue.channels;
  for (; tiles > 0; --tiles, first += Rows) {
    const char *lines[Roller<Stride, Rows>::lineCount];
    int64_t y = args.startRow + first * Stride;
    TUNE_UNROLL
    for (const char *&line : lines) {
      line = y < 0 || y >= args.height
                 ? args.ring
                 : args.input + (y - args.firstInputRow) * args.width *
                                    channels * wordBytes;
      ++y;
    }
    TUNE_NO_UNROLL
    for (int64_t next = 0; next < channels; next += lanes)
      Roller<Stride, Rows>(args, lines,
                           args.weights + next * taps * taps * wordBytes,
                           min(next, channels - lanes))
          .run(args.epilogue.output +
               first * args.outputWidth * channels * wordBytes);
  }
}

void rollingDepthwise(const DepthwiseArgs &args) {
  // The ring stands in for padded rows.
  if (args.startRow < 0 ||
      args.startRow + (args.rows - 1) * args.strideY + taps > args.height)
    __builtin_memset(args.ring, 0,
                     args.width * args.epilogue.channels * wordBytes);
  forEachHeight<mostRows>(Tiling(args.rows, mostRows),
                          [&](auto rows, int64_t first, int64_t tiles) {
                            constexpr int count = decltype(rows)::value;
                            (args.strideY == 1
                                 ? rollRows<1, count>
                                 : rollRows<2, count>)(args, first, tiles);
                          });
}

} // namespace

void addRolling(KernelTable &table) {
  table.rollingDepthwise = rollingDepthwise;
}

} // namespace tune::rt::TUNE_ISA
