//===- ScaleRows.cpp - Rows of f32 to u8, each with its own scale ---------===//
//
// A few rows at a time are transformed into scratch memory, which leaves a
// vector of extremes for each. One tree of shuffles reduces them all, so that a
// lane holds a row, and short rows share the cost of finding their scales.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"
#include "Kernels/Shuffles.h"

namespace tune::rt::TUNE_ISA {
namespace {

constexpr int rowBlock = ScaleRowsArgs::rowBlock;
constexpr int blockVectors = rowBlock / lanes;

/// A rotation is one long chain, so several rows go through it side by side.
constexpr int stagedRows = lanes / 4;
constexpr int roundedRows = 4;

/// Of the rows in scratch memory.
TUNE_INLINE int64_t strideOf(const ScaleRowsArgs &args) {
  return (args.length + lanes - 1) & -lanes;
}

/// Calls `body(Constant<count>, first row)` for batches of `Most`, then of 1.
template <int Most, typename Body>
TUNE_INLINE void inBatches(int64_t rows, const Body &body) {
  int64_t row = 0;
  TUNE_NO_UNROLL
  for (; row + Most <= rows; row += Most)
    body(Constant<Most>(), row);
  TUNE_NO_UNROLL
  for (; Most > 1 && row < rows; ++row)
    body(Constant<1>(), row);
}

template <int Distance = 1, int Rows, int Vectors>
TUNE_INLINE void rotate(Floats (&tile)[Rows][Vectors], int rotation) {
  if constexpr (Distance < Vectors * lanes) {
    if (Distance >= rotation)
      return;
    TUNE_FOR_TILE(r, v) {
      Floats &own = tile[r][v];
      if constexpr (Distance < lanes) {
        Floats signs =
            (laneNumbers() & Distance) != 0 ? splat(-1.0F) : splat(1.0F);
        own = multiplyAdd(own, signs, shuffle<Swap<Distance>>(own, own));
      } else if (constexpr int apart = Distance / lanes; (v & apart) == 0) {
        Floats a = own, b = tile[r][v + apart];
        own = a + b;
        tile[r][v + apart] = a - b;
      }
    }
    rotate<2 * Distance>(tile, rotation);
  }
}

/// Transforms `Rows` rows into scratch memory, and finds their extremes. As
/// signed integers, the bits of floats from 0 up are in order, with a NaN above
/// them. As unsigned ones, those from -0 down are.
template <int Rows>
class RowStager {
public:
  TUNE_INLINE RowStager(const ScaleRowsArgs &args, const float *from, float *to)
      : args(args), from(from), to(to) {
    TUNE_UNROLL
    for (UInts &low : lows)
      low = UInts{} + 0x80000000U;
  }

  TUNE_INLINE void run(Ints *allHighs, UInts *allLows) {
    TUNE_NO_UNROLL
    while (at + rowBlock <= args.length)
      stage<blockVectors>();
    stageRest<blockVectors / 2>();
    TUNE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      allHighs[r] = highs[r];
      allLows[r] = lows[r];
    }
  }

private:
  /// The rotation divides the length, and so each of these pieces.
  template <int Vectors>
  TUNE_INLINE void stageRest() {
    if (at + Vectors * lanes <= args.length)
      stage<Vectors>();
    if constexpr (Vectors > 1)
      stageRest<Vectors / 2>();
    else if (at < args.length)
      stage<1, true>();
  }

  template <int Vectors, bool Partial = false>
  TUNE_INLINE void stage() {
    Floats tile[Rows][Vectors];
    TUNE_FOR_TILE(r, v)
    tile[r][v] = loadFloats<Partial>(
        reinterpret_cast<const char *>(from + r * args.length + at + v * lanes),
        args.length - at);
    if (args.factors) {
      TUNE_FOR_TILE(r, v)
      tile[r][v] =
          multiplyAdd(tile[r][v], load<Floats>(args.factors + at + v * lanes),
                      load<Floats>(args.offsets + at + v * lanes));
      rotate(tile, args.rotation);
    }
    TUNE_FOR_TILE(r, v) {
      store(to + r * strideOf(args) + at + v * lanes, tile[r][v]);
      highs[r] = max(highs[r], bitCast<Ints>(tile[r][v]));
      lows[r] = max(lows[r], bitCast<UInts>(tile[r][v]));
    }
    at += Vectors * lanes;
  }

  const ScaleRowsArgs &args;
  const float *from;
  float *to;
  int64_t at = 0;
  Ints highs[Rows] = {};
  UInts lows[Rows];
};

/// Row `first` of the input goes to row `place` of the scratch memory.
TUNE_NOINLINE void stageRows(const ScaleRowsArgs &shared, int64_t first,
                             int64_t place, int64_t rows, Ints *highs,
                             UInts *lows) {
  const ScaleRowsArgs args = shared;
  inBatches<stagedRows>(rows, [&](auto count, int64_t row) {
    RowStager<decltype(count)::value>(
        args, args.input + (first + row) * args.length,
        args.scratch + (place + row) * strideOf(args))
        .run(highs + row, lows + row);
  });
}

/// Lane i of the result is the greatest of vector i.
template <int Size = lanes / 2, typename T>
TUNE_INLINE T greatestOfEach(const T *vectors) {
  if constexpr (Size == 0) {
    return *vectors;
  } else {
    T a = greatestOfEach<Size / 2>(vectors),
      b = greatestOfEach<Size / 2>(vectors + Size);
    return max(shuffle<SwapCorners<Size, 0>>(a, b),
               shuffle<SwapCorners<Size, 1>>(a, b));
  }
}

/// What a row is multiplied by, and what is then added, for a batch of rows.
struct RowSteps {
  float inverses[ScaleRowsArgs::mostRowsAtOnce + lanes],
      zeroPoints[ScaleRowsArgs::mostRowsAtOnce + lanes];
};

/// A vector of each of four rows narrows to one of bytes.
template <bool Widens>
TUNE_NOINLINE void roundRows(const ScaleRowsArgs &shared, const RowSteps &steps,
                             int64_t first, int64_t rows) {
  const ScaleRowsArgs args = shared;
  const int64_t stride = strideOf(args);
  inBatches<roundedRows>(rows, [&](auto count, int64_t row) {
    constexpr int height = decltype(count)::value;
    Floats inverses[height], zeroPoints[height];
    TUNE_UNROLL
    for (int r = 0; r < height; ++r) {
      inverses[r] = splat(steps.inverses[row + r]);
      zeroPoints[r] = splat(steps.zeroPoints[row + r]);
    }
    const float *from = args.scratch + row * stride;
    char *to = args.output + (first + row) * args.outputStride;
    // From the end, so that a last vector that spills is overwritten.
    TUNE_NO_UNROLL
    for (int64_t at = stride - lanes; at >= 0; at -= lanes) {
      Floats values[height];
      TUNE_UNROLL
      for (int r = 0; r < height; ++r)
        values[r] = multiplyAdd(load<Floats>(from + r * stride + at),
                                inverses[r], zeroPoints[r]);
      const Bytes bytes = saturateToBytes(values);
      using Wide = int16_t __attribute__((vector_size(2 * vectorBytes)));
      const Wide shorts = __builtin_convertvector(bytes, Wide);
      const auto *parts = Widens ? reinterpret_cast<const char *>(&shorts)
                                 : reinterpret_cast<const char *>(&bytes);
      TUNE_UNROLL
      for (int r = 0; r < height; ++r)
        __builtin_memcpy(to + r * args.outputStride + (at << Widens),
                         parts + (r * lanes << Widens), lanes << Widens);
    }
  });
}

/// Gives a lane that is not 0 if there is a NaN.
TUNE_NOINLINE Ints roundBlocks(const float *from, int64_t count, int32_t offset,
                               RowBlock *to) {
  Ints sawNan = {};
  for (int64_t first = 0; first < count;
       first += lanes, from += lanes * rowBlock) {
    const int64_t blocks = min<int64_t>(count - first, lanes);
    Ints tops[lanes] = {};
    for (int64_t i = 0; i < blocks; ++i) {
      TUNE_UNROLL
      for (int v = 0; v < blockVectors; ++v)
        tops[i] = max(tops[i],
                      load<Ints>(from + i * rowBlock + v * lanes) & INT32_MAX);
    }
    const Floats scales =
        max(splat(__FLT_MIN__), bitCast<Floats>(greatestOfEach(tops)) / 127.0F);
    sawNan |= isNan(scales);
    TUNE_NO_UNROLL
    for (int64_t i = 0; i < blocks; ++i, ++to) {
      Ints sums = {};
      TUNE_UNROLL
      for (int v = 0; v < blockVectors; ++v) {
        const Floats steps =
            max(load<Floats>(from + i * rowBlock + v * lanes) / scales[i],
                splat(-127.0F));
        // The sum's last bits are the integer, since they are worth 1.
        const Ints whole =
            bitCast<Ints>(steps + 12582912.0F) - bitCast<int32_t>(12582912.0F);
        sums += whole;
        store(to->steps + v * lanes, __builtin_convertvector(whole, LaneBytes));
      }
      to->scale = scales[i];
      to->start = sumOfLanes(sums) * offset;
    }
  }
  return sawNan;
}

/// Stores the scales of a vector of rows, and gives them.
TUNE_INLINE Floats findScales(const ScaleRowsArgs &args, const Ints *highs,
                              const UInts *lows, int64_t first, RowSteps &steps,
                              int64_t place) {
  // Divided first, since the difference could overflow.
  const auto low = bitCast<Floats>(greatestOfEach(lows));
  const Floats scales =
      max(splat(__FLT_MIN__),
          bitCast<Floats>(greatestOfEach(highs)) / 255.0F - low / 255.0F);
  // The sum's last bits are the integer, since they are worth 1.
  const Floats zeroPoints =
      min(max(-low / scales, splat(0.0F)), splat(255.0F)) + 12582912.0F;
  store(args.scales + first, scales);
  store(args.zeroPoints + first,
        (bitCast<Ints>(zeroPoints) & 255) - args.inputOffset);
  store(steps.inverses + place, 1.0F / scales);
  store(steps.zeroPoints + place, zeroPoints - 12582912.0F);
  return scales;
}

bool scaleRows(const ScaleRowsArgs &args) {
  Ints highs[lanes], sawNan = {};
  UInts lows[lanes];
  // The lanes that get no row must not look like NaN.
  for (int64_t i = min<int64_t>(args.rows, args.rowsAtOnce); i < lanes; ++i) {
    highs[i] = Ints{};
    lows[i] = UInts{};
  }
  RowSteps steps;
  for (int64_t first = 0; first < args.rows; first += args.rowsAtOnce) {
    const int64_t rows = min<int64_t>(args.rows - first, args.rowsAtOnce);
    const bool stages = args.factors || !args.inBlocks;
    for (int64_t place = 0; stages && place < rows; place += lanes) {
      stageRows(args, first + place, place, min<int64_t>(rows - place, lanes),
                highs, lows);
      if (!args.inBlocks)
        sawNan |=
            isNan(findScales(args, highs, lows, first + place, steps, place));
    }
    if (args.inBlocks)
      sawNan |=
          roundBlocks(stages ? args.scratch : args.input + first * args.length,
                      rows * args.length / rowBlock, args.inputOffset,
                      reinterpret_cast<RowBlock *>(args.output +
                                                   first * args.outputStride));
    else
      (args.widens ? roundRows<true> : roundRows<false>)(args, steps, first,
                                                         rows);
  }
  return sumOfLanes(sawNan) != 0;
}

} // namespace

void addScaleRows(KernelTable &table) { table.scaleRows = scaleRows; }

} // namespace tune::rt::TUNE_ISA
