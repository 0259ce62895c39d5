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

template <int Rotation, int Distance = 1, int Vectors>
TUNE_INLINE void rotate(Floats (&block)[Vectors]) {
  if constexpr (Distance < Rotation) {
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      if constexpr (Distance < lanes) {
        Floats signs =
            (laneNumbers() & Distance) != 0 ? splat(-1.0F) : splat(1.0F);
        block[v] = multiplyAdd(block[v], signs,
                               shuffle<Swap<Distance>>(block[v], block[v]));
      } else if (constexpr int apart = Distance / lanes; (v & apart) == 0) {
        Floats a = block[v], b = block[v + apart];
        block[v] = a + b;
        block[v + apart] = a - b;
      }
    }
    rotate<Rotation, 2 * Distance>(block);
  }
}

/// As signed integers, the bits of floats from 0 up are in order, with a NaN
/// above them. As unsigned ones, those from -0 down are.
struct Extremes {
  Ints high = {};
  UInts low = UInts{} + 0x80000000U;
};

/// A `Rotation` of 0 stands for no transform at all.
template <int Rotation, int Vectors, bool Partial>
TUNE_INLINE void stageBlock(const ScaleRowsArgs &args, const float *from,
                            float *to, int64_t at, Extremes &extremes) {
  Floats block[Vectors];
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    int64_t index = at + v * lanes;
    block[v] = loadFloats<Partial>(reinterpret_cast<const char *>(from + index),
                                   args.length - index);
    if constexpr (Rotation > 0)
      block[v] = block[v] * load<Floats>(args.factors + index) +
                 load<Floats>(args.offsets + index);
  }
  rotate<Rotation>(block);
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    store(to + at + v * lanes, block[v]);
    extremes.high = max(extremes.high, bitCast<Ints>(block[v]));
    extremes.low = max(extremes.low, bitCast<UInts>(block[v]));
  }
}

template <int Rotation>
TUNE_NOINLINE void stageRows(const ScaleRowsArgs &shared, const float *from,
                             int64_t rows, int64_t stride, Ints *highs,
                             UInts *lows) {
  const ScaleRowsArgs args = shared;
  constexpr int vectors = Rotation > lanes ? Rotation / lanes : 1;
  float *to = args.scratch;
  for (int64_t row = 0; row < rows; ++row, from += args.length, to += stride) {
    Extremes extremes;
    int64_t at = 0;
    TUNE_NO_UNROLL
    for (; at + blockVectors * lanes <= args.length; at += blockVectors * lanes)
      stageBlock<Rotation, blockVectors, false>(args, from, to, at, extremes);
    TUNE_NO_UNROLL
    for (; at + vectors * lanes <= args.length; at += vectors * lanes)
      stageBlock<Rotation, vectors, false>(args, from, to, at, extremes);
    if (Rotation < lanes && at < args.length)
      stageBlock<Rotation, vectors, true>(args, from, to, at, extremes);
    highs[row] = extremes.high;
    lows[row] = extremes.low;
  }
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

template <bool Widens, int Vectors>
TUNE_INLINE void storeSteps(const float *from, Floats scale,
                            const Narrower &narrow, char *to) {
  Floats steps[Vectors];
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v)
    steps[v] = load<Floats>(from + v * lanes) / scale;
  Bytes bytes = narrow(steps);
  if constexpr (Widens) {
    using Wide = int16_t __attribute__((vector_size(2 * vectorBytes)));
    Wide shorts = __builtin_convertvector(bytes, Wide);
    __builtin_memcpy(to, &shorts, 2 * Vectors * lanes);
  } else {
    __builtin_memcpy(to, &bytes, (Vectors == 3 ? 4 : Vectors) * lanes);
  }
}

/// A row is runs of four vectors, and then `Last` more.
template <bool Widens, int Last>
TUNE_NOINLINE void roundRows(const ScaleRowsArgs &shared, int64_t first,
                             int64_t rows, int64_t stride) {
  const ScaleRowsArgs args = shared;
  const int64_t end = (args.length - 1) / (4 * lanes) * (4 * lanes);
  for (int64_t row = first; row < first + rows; ++row) {
    const float *from = args.scratch + (row - first) * stride;
    char *to = args.output + row * args.outputStride;
    const Floats scale = splat(args.scales[row]);
    const int32_t zeroPoint = args.zeroPoints[row] + args.inputOffset;
    const Narrower narrow(
        OutputStage{.low = static_cast<float>(-zeroPoint),
                    .high = static_cast<float>(255 - zeroPoint),
                    .zeroPoint = zeroPoint});
    TUNE_NO_UNROLL
    for (int64_t at = 0; at < end; at += 4 * lanes)
      storeSteps<Widens, 4>(from + at, scale, narrow, to + (at << Widens));
    storeSteps<Widens, Last>(from + end, scale, narrow, to + (end << Widens));
  }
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

bool scaleRows(const ScaleRowsArgs &args) {
  const int64_t stride = (args.length + rowBlock - 1) / rowBlock * rowBlock;
  Ints highs[lanes] = {}, sawNan = {};
  UInts lows[lanes] = {};
  for (int64_t first = 0; first < args.rows; first += args.rowsAtOnce) {
    const int64_t rows = min<int64_t>(args.rows - first, args.rowsAtOnce);
    const int stages = args.factors ? 2 + __builtin_ctz(args.rotation) : 1;
    const float *input = args.input + first * args.length;
    if (args.factors || !args.inBlocks)
      withConstant<7>(stages, [&](auto number) {
        stageRows<(1 << decltype(number)::value) / 4>(args, input, rows, stride,
                                                      highs, lows);
      });
    if (args.inBlocks) {
      sawNan |= roundBlocks(args.factors ? args.scratch : input,
                            rows * stride / rowBlock, args.inputOffset,
                            reinterpret_cast<RowBlock *>(
                                args.output + first * args.outputStride));
      continue;
    }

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
    sawNan |= isNan(scales);
    withConstant<4>((args.length - 1) / lanes % 4 + 1, [&](auto last) {
      constexpr int count = decltype(last)::value;
      (args.widens ? roundRows<true, count>
                   : roundRows<false, count>)(args, first, rows, stride);
    });
  }
  return sumOfLanes(sawNan) != 0;
}

} // namespace

void addScaleRows(KernelTable &table) { table.scaleRows = scaleRows; }

} // namespace tune::rt::TUNE_ISA
