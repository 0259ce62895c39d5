//===- Winograd.cpp - Input and output transforms for 3x3 conv ------------===//
//
// F(2x2, 3x3) on the points 0, 1, -1, and F(4x4, 3x3) on 0, 1, -1, 2, -2, each
// with the point at infinity. A vector holds channels of one pixel.
//
// Integer results are exact. Transformed u8 inputs fit i16, the weights are
// scaled to whole numbers (Routines/Winograd.cpp), and sums wrap modulo 2^32,
// where the odd part of the scale has an inverse.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {
namespace {

template <typename T>
TUNE_INLINE void transformInput(T (&x)[4]) {
  T first = x[0] - x[2], sum = x[1] + x[2];
  x[3] = x[3] - x[1];
  x[2] = x[2] - x[1];
  x[1] = sum;
  x[0] = first;
}

template <typename T>
TUNE_INLINE void transformInput(T (&x)[6]) {
  T even = x[4] - x[2], odd = x[3] - x[1];
  T wideEven = x[4] - x[2] * 4, wideOdd = x[3] - x[1] * 4;
  x[0] = (x[0] - x[2]) * 4 + even;
  x[5] = x[5] - x[3] - odd * 4;
  x[1] = wideEven + wideOdd;
  x[2] = wideEven - wideOdd;
  x[3] = even + (odd + odd);
  x[4] = even - (odd + odd);
}

template <typename T>
TUNE_INLINE void transformOutput(const T (&x)[4], T (&y)[2]) {
  y[0] = x[0] + x[1] + x[2];
  y[1] = x[1] - x[2] + x[3];
}

template <typename T>
TUNE_INLINE void transformOutput(const T (&x)[6], T (&y)[4]) {
  T nearSum = x[1] + x[2], nearDifference = x[1] - x[2];
  T farSum = x[3] + x[4], farDifference = x[3] - x[4];
  y[0] = x[0] + nearSum + farSum;
  y[1] = nearDifference + (farDifference + farDifference);
  y[2] = nearSum + farSum * 4;
  // The last point's weights are a quarter of their size, to fit i16.
  y[3] = nearDifference + farDifference * 8 + x[5] * 4;
}

template <typename T, int Tile>
TUNE_INLINE void inputTile(const char *from, int64_t rowStride,
                           int64_t pixelStride, char *to,
                           int64_t matrixStride) {
  constexpr int size = Tile + 2;
  T half[size][size];
  TUNE_NO_UNROLL
  for (int row = 0; row < size; ++row) {
    T line[size];
    TUNE_UNROLL
    for (int i = 0; i < size; ++i)
      line[i] = load<T>(from + row * rowStride + i * pixelStride);
    transformInput(line);
    TUNE_UNROLL
    for (int i = 0; i < size; ++i)
      half[i][row] = line[i];
  }
  TUNE_NO_UNROLL
  for (int column = 0; column < size; ++column) {
    T line[size];
    TUNE_UNROLL
    for (int i = 0; i < size; ++i)
      line[i] = half[column][i];
    transformInput(line);
    TUNE_UNROLL
    for (int i = 0; i < size; ++i)
      store(to + (column * size + i) * matrixStride, line[i]);
  }
}

template <typename T, int Tile>
void inputTiles(const WinogradInputArgs &shared) {
  const WinogradInputArgs args = shared;
  int64_t pixelStride = args.channels * sizeof(T{}[0]);
  char *to = args.matrices;
  for (int64_t row = 0; row < args.tiles.rows; ++row) {
    for (int64_t column = 0; column < args.tiles.columns; ++column) {
      const char *from =
          args.input +
          (row * args.inputRowStride + column * pixelStride) * Tile;
      for (int64_t at = 0; at < pixelStride; at += vectorBytes)
        inputTile<T, Tile>(from + at, args.inputRowStride, pixelStride, to + at,
                           args.matrixStride);
      to += args.matrixRowStride;
    }
  }
}

template <int Tile>
TUNE_INLINE Floats addBias(Floats sums, const char *bias) {
  return sums + load<Floats>(bias);
}

/// First divides out the weights' scale: 2 * 2, or 24 * 24 = 9 * 64.
template <int Tile>
TUNE_INLINE Ints addBias(UInts sums, const char *bias) {
  constexpr uint32_t inverseOfNine = 0x38E38E39;
  Ints exact = Tile == 2 ? bitCast<Ints>(sums) >> 2
                         : bitCast<Ints>(sums * inverseOfNine) >> 6;
  return bitCast<Ints>(bitCast<UInts>(exact) + load<UInts>(bias));
}

template <typename T, int Tile>
TUNE_INLINE void outputTile(const WinogradOutputArgs &args, const char *from,
                            int64_t top, int64_t left, int64_t done) {
  constexpr int size = Tile + 2;
  T half[Tile][size];
  TUNE_NO_UNROLL
  for (int column = 0; column < size; ++column) {
    T line[size], shorter[Tile];
    TUNE_UNROLL
    for (int i = 0; i < size; ++i)
      line[i] = load<T>(from + (column * size + i) * args.sumStride);
    transformOutput(line, shorter);
    TUNE_UNROLL
    for (int i = 0; i < Tile; ++i)
      half[i][column] = shorter[i];
  }
  int64_t channel = args.firstChannel + done;
  const char *bias = args.epilogue.bias + channel * wordBytes;
  TUNE_NO_UNROLL
  for (int row = 0; row < Tile && top + row < args.height; ++row) {
    T line[Tile];
    transformOutput(half[row], line);
    decltype(addBias<Tile>(line[0], bias)) sums[Tile][1];
    TUNE_UNROLL
    for (int i = 0; i < Tile; ++i)
      sums[i][0] = addBias<Tile>(line[i], bias);
    finish<Tile == 4>(sums, args.epilogue, (top + row) * args.width + left,
                      channel, args.channels - done, args.width - left);
  }
}

template <typename T, int Tile>
void outputTiles(const WinogradOutputArgs &args) {
  const char *from = args.sums;
  for (int64_t row = 0; row < args.tiles.rows; ++row)
    for (int64_t column = 0; column < args.tiles.columns; ++column)
      for (int64_t done = 0; done < args.channels;
           done += lanes, from += vectorBytes)
        outputTile<T, Tile>(args, from, row * Tile, column * Tile, done);
}

template <typename Inputs, typename Sums>
void addTransforms(DotKernels &kernels) {
  kernels.winogradInput = [](const WinogradInputArgs &args) {
    (args.tiles.tile == 2 ? inputTiles<Inputs, 2>
                          : inputTiles<Inputs, 4>)(args);
  };
  kernels.winogradOutput = [](const WinogradOutputArgs &args) {
    (args.tiles.tile == 2 ? outputTiles<Sums, 2> : outputTiles<Sums, 4>)(args);
  };
}

} // namespace

void addWinograd(KernelTable &table) {
  // Unsigned, since lanes past the last channel hold anything and may wrap.
  using UShorts = uint16_t __attribute__((vector_size(vectorBytes)));
  addTransforms<Floats, Floats>(table.floats);
  addTransforms<UShorts, UInts>(table.shorts);
}

} // namespace tune::rt::TUNE_ISA
