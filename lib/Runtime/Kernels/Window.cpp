//===- Window.cpp - The maximum or sum of some pixels ---------------------===//
//
// Register tile: up to four vectors of the channels of one output pixel.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {
namespace {

/// Calls `visit` with the element index of each pixel of the window.
template <typename Visit>
TUNE_INLINE void forEachPixel(const WindowArgs &args, const Visit &visit) {
  TUNE_NO_UNROLL
  for (int64_t row = 0; row < args.rows; ++row) {
    TUNE_NO_UNROLL
    for (int64_t column = 0; column < args.columns; ++column)
      visit(row * args.rowStride + column * args.channels);
  }
}

/// `at` and `bytes` count bytes of a pixel.
template <typename T, bool Partial, int Vectors>
TUNE_INLINE void maxTile(const WindowArgs &args, int64_t at, int64_t bytes) {
  auto read = [&](int64_t index, int v) {
    const char *from =
        args.input + index * sizeof(T{}[0]) + at + v * vectorBytes;
    return Partial ? loadPart<T>(from, bytes) : load<T>(from);
  };
  T most[Vectors];
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v)
    most[v] = read(0, v);
  forEachPixel(args, [&](int64_t index) {
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      T values = read(index, v);
      if constexpr (isFloat<T>)
        most[v] = isNan(values) ? values : max(values, most[v]);
      else
        most[v] = max(values, most[v]);
    }
  });
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    if constexpr (Partial)
      storePart(args.output + at, most[v], bytes);
    else
      store(args.output + at + v * vectorBytes, most[v]);
  }
}

template <typename T>
void maxOfWindow(const WindowArgs &args) {
  int64_t bytes = args.channels * sizeof(T{}[0]), at = 0;
  if (bytes < vectorBytes)
    return maxTile<T, true, 1>(args, 0, bytes);
  for (; at + 2 * vectorBytes <= bytes; at += 2 * vectorBytes)
    maxTile<T, false, 2>(args, at, 0);
  // The last vector may overlap the one before it.
  for (; at < bytes; at += vectorBytes)
    maxTile<T, false, 1>(args, min<int64_t>(at, bytes - vectorBytes), 0);
}

template <typename Sums, Element Type, bool Partial, int Vectors>
TUNE_INLINE void sumTile(const WindowArgs &args, int64_t channel) {
  int64_t count = args.channels - channel;
  Sums sums[Vectors] = {};
  forEachPixel(args, [&](int64_t index) {
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      int64_t at = index + channel + v * lanes;
      if constexpr (isFloat<Sums>)
        sums[v] += loadFloats<Partial>(args.input + at * 4, count);
      else
        sums[v] += loadIntegers<Type, Partial>(args.input, at, count);
    }
  });
  Floats tile[1][Vectors];
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    if constexpr (isFloat<Sums>) {
      tile[0][v] = sums[v] * args.multiplier;
    } else {
      auto zero =
          static_cast<int32_t>(args.rows * args.columns * args.zeroPoint);
      tile[0][v] = toFloats(sums[v] - zero) * args.multiplier;
    }
  }
  storeTile<Partial, Type>(tile, args.stage, args.output, channel, 0, count);
}

template <typename Sums, Element Type>
void sumOfWindow(const WindowArgs &args) {
  int64_t channel = 0;
  for (; channel + 4 * lanes <= args.channels; channel += 4 * lanes)
    sumTile<Sums, Type, false, 4>(args, channel);
  for (; channel + lanes <= args.channels; channel += lanes)
    sumTile<Sums, Type, false, 1>(args, channel);
  if (channel < args.channels)
    sumTile<Sums, Type, true, 1>(args, channel);
}

} // namespace

void addWindow(KernelTable &table) {
  table.windowMax = [](const WindowArgs &args) {
    (args.reads == Element::F32   ? maxOfWindow<Floats>
     : args.reads == Element::I16 ? maxOfWindow<Shorts>
                                  : maxOfWindow<Bytes>)(args);
  };
  table.windowSum = [](const WindowArgs &args) {
    (args.reads == Element::F32   ? sumOfWindow<Floats, Element::F32>
     : args.reads == Element::I16 ? sumOfWindow<Ints, Element::I16>
                                  : sumOfWindow<Ints, Element::U8>)(args);
  };
}

} // namespace tune::rt::TUNE_ISA
