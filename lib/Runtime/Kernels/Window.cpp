//===- Window.cpp - The maximum or sum of some pixels ---------------------===//
//
// Register tile of a sum: up to four vectors of the channels of one pixel.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"
#include "Kernels/LongSum.h"

namespace tune::rt::TUNE_ISA {
namespace {

template <typename T>
TUNE_INLINE T greater(T values, T most) {
  if constexpr (isFloat<T>)
    return isNan(values) ? values : max(values, most);
  else
    return max(values, most);
}

/// The greatest of `count` vectors, `stride` bytes apart.
template <typename T, int Count, bool Partial = false>
TUNE_INLINE T greatestOf(const char *from, int64_t stride, int64_t count,
                         int64_t bytes = 0) {
  auto read = [&](int64_t i) {
    return Partial ? loadPart<T>(from + i * stride, bytes)
                   : load<T>(from + i * stride);
  };
  T most = read(0);
  if constexpr (Count > 0) {
    TUNE_UNROLL
    for (int i = 1; i < Count; ++i)
      most = greater(read(i), most);
  } else {
    TUNE_NO_UNROLL
    for (int64_t i = 1; i < count; ++i)
      most = greater(read(i), most);
  }
  return most;
}

/// First down the rows, as one run whatever the channels, and then along the
/// result. `Taps` is the size of a window that is square and whole, or else 0.
template <typename T, int Taps>
void maxOfRow(const MaxRowArgs &shared, T lowest) {
  const MaxRowArgs args = shared;
  int64_t pixel = args.pixelBytes, row = args.inputWidth * pixel;
  char *inside = args.scratch + args.padBefore * pixel;
  char *end =
      args.scratch + ((args.outputWidth - 1) * args.stride + args.taps) * pixel;
  for (char *at = args.scratch; at < inside; at += vectorBytes)
    store(at, lowest);
  if (row < vectorBytes)
    store(inside, greatestOf<T, 0, true>(args.input, row, args.rows, row));
  // The last vector may overlap the one before it.
  for (int64_t next = 0; next < row && row >= vectorBytes;
       next += vectorBytes) {
    int64_t at = min<int64_t>(next, row - vectorBytes);
    store(inside + at, greatestOf<T, Taps>(args.input + at, row, args.rows));
  }
  for (char *at = inside + row; at < end; at += vectorBytes)
    store(at, lowest);

  // What a vector writes beyond its pixel, the next pixels overwrite.
  int64_t left = args.outputWidth * pixel;
  char *to = args.output;
  for (const char *from = args.scratch; left > 0;
       from += args.stride * pixel, to += pixel, left -= pixel) {
    for (int64_t at = 0; at < pixel; at += vectorBytes) {
      T most = greatestOf<T, Taps>(from + at, pixel, args.taps);
      if (at + vectorBytes <= left)
        store(to + at, most);
      else
        storePart(to + at, most, left - at);
    }
  }
}

template <typename T>
void maxRowAs(const MaxRowArgs &args, T lowest) {
  int64_t taps = args.rows == args.taps ? args.taps : 0;
  (taps == 2   ? maxOfRow<T, 2>
   : taps == 3 ? maxOfRow<T, 3>
               : maxOfRow<T, 0>)(args, lowest);
}

void maxRow(const MaxRowArgs &args) {
  if (args.reads == Element::F32)
    maxRowAs(args, splat(-__builtin_inff()));
  else if (args.reads == Element::I16)
    maxRowAs(args, Shorts{} + static_cast<int16_t>(INT16_MIN));
  else
    maxRowAs(args, Bytes{});
}

/// Adds `pixels` of a row, whose first element is at `index`.
template <Element Type, bool Partial, typename Sums, int Vectors>
TUNE_INLINE void addPixels(Sums (&sums)[Vectors], const WindowArgs &args,
                           int64_t index, int64_t pixels, int64_t count) {
  TUNE_NO_UNROLL
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      int64_t at = index + pixel * args.channels + v * lanes;
      if constexpr (isFloat<Sums>)
        sums[v] += loadFloats<Partial>(args.input + at * 4, count);
      else
        sums[v] += loadIntegers<Type, Partial>(args.input, at, count);
    }
  }
}

template <bool Partial, int Vectors>
TUNE_INLINE void sumInBlocks(Floats (&sums)[Vectors], const WindowArgs &args,
                             int64_t channel) {
  LongSum totals[Vectors];
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t column = 0; column < args.columns; column += blockTerms) {
      Floats block[Vectors] = {};
      addPixels<Element::F32, Partial>(
          block, args, row * args.rowStride + column * args.channels + channel,
          min(args.columns - column, blockTerms), args.channels - channel);
      TUNE_UNROLL
      for (int v = 0; v < Vectors; ++v)
        totals[v].add(block[v]);
    }
  }
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v)
    sums[v] = totals[v].rounded();
}

template <typename Sums, Element Type, bool Long, bool Partial, int Vectors>
TUNE_INLINE void sumTile(const WindowArgs &args, int64_t channel) {
  int64_t count = args.channels - channel;
  Sums sums[Vectors] = {};
  if constexpr (Long) {
    sumInBlocks<Partial>(sums, args, channel);
  } else {
    TUNE_NO_UNROLL
    for (int64_t row = 0; row < args.rows; ++row)
      addPixels<Type, Partial>(sums, args, row * args.rowStride + channel,
                               args.columns, count);
  }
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

template <typename Sums, Element Type, bool Long = false>
void sumOfWindow(const WindowArgs &args) {
  int64_t channel = 0;
  for (; channel + 4 * lanes <= args.channels; channel += 4 * lanes)
    sumTile<Sums, Type, Long, false, 4>(args, channel);
  for (; channel + lanes <= args.channels; channel += lanes)
    sumTile<Sums, Type, Long, false, 1>(args, channel);
  if (channel < args.channels)
    sumTile<Sums, Type, Long, true, 1>(args, channel);
}

} // namespace

void addWindow(KernelTable &table) {
  table.maxRow = maxRow;
  table.windowSum = [](const WindowArgs &args) {
    if (args.reads != Element::F32)
      (args.reads == Element::I16 ? sumOfWindow<Ints, Element::I16>
                                  : sumOfWindow<Ints, Element::U8>)(args);
    else if (args.rows * args.columns > 4 * blockTerms)
      sumOfWindow<Floats, Element::F32, true>(args);
    else
      sumOfWindow<Floats, Element::F32>(args);
  };
}

} // namespace tune::rt::TUNE_ISA
