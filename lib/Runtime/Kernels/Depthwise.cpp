//===- Depthwise.cpp - Depthwise conv on dot products ---------------------===//
//
// Register tile: up to 4 output pixels by `Vectors` vectors of channels.
//
// One block of channels at a time, each input row is staged once into a ring
// that stays in the first-level cache. A staged word holds `depth` neighbouring
// pixels of one channel, the last in its lowest bits, and padding is filled in.
//
// Packed layout: for each block, [tap row][tap word][vector][lane], with zeros
// for the pixels of a word that are not taps.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/WideSums.h"

namespace tune::rt::TUNE_ISA {
namespace {

constexpr int mostRows = 4;
constexpr int mostVectors = registers >= 32 ? 4 : 2;

struct Block {
  const char *weights;
  int64_t channel, channels;
};

/// Stages the rows of one block of channels.
template <typename Dot, int Vectors, bool Partial>
class Stager {
public:
  static constexpr int64_t wordStride = Vectors * vectorBytes;

  TUNE_INLINE Stager(const DepthwiseArgs &args, const Block &block)
      : input(args.input + block.channel * elementBytes),
        pixelStride(args.epilogue.channels * elementBytes), width(args.width),
        step(args.stagedStep), words(args.stagedWords),
        startColumn(args.startColumn), count(block.channels),
        padValue(args.padValue) {}

  TUNE_INLINE void fill(char *to) const {
    UInts word = {};
    for (int i = 0; i < Dot::depth; ++i)
      word = shiftIn(word, bitCast<UInts>(splat(padValue)));
    for (int64_t i = 0; i < words * Vectors; ++i)
      store(to + i * vectorBytes, word);
  }

  TUNE_INLINE void stage(int64_t row, char *to) const {
    const char *from = input + row * width * pixelStride;
    if (step == 1)
      stageSliding<1>(from, to);
    else if (step == 2 && Dot::depth == 4)
      stageSliding<2>(from, to);
    else
      stageSliding<Dot::depth>(from, to);
  }

private:
  static constexpr int elementBytes = Dot::depth == 1 ? 4 : isWide<Dot> ? 2 : 1;

  /// Drops the first pixel of `word`, and appends `pixel`.
  TUNE_INLINE static UInts shiftIn(UInts word, UInts pixel) {
    if constexpr (Dot::depth == 1)
      return pixel;
    else
      return word << (32 / Dot::depth) | pixel;
  }

  TUNE_INLINE void append(UInts (&word)[Vectors], const char *from,
                          int64_t column) const {
    if (__builtin_expect(static_cast<uint64_t>(column) >= width, 0)) {
      TUNE_UNROLL
      for (UInts &part : word)
        part = shiftIn(part, bitCast<UInts>(splat(padValue)));
      return;
    }
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const char *at = from + column * pixelStride + v * lanes * elementBytes;
      word[v] = shiftIn(
          word[v], Dot::depth == 1
                       ? bitCast<UInts>(loadFloats<Partial>(at, count))
                   : isWide<Dot>
                       ? bitCast<UInts>(loadShorts<Partial>(at, count) & 0xFFFF)
                       : bitCast<UInts>(loadBytes<Partial>(at, count)));
    }
  }

  /// Each word takes `Fresh` new pixels and keeps the others of the last word.
  template <int Fresh>
  TUNE_INLINE void stageSliding(const char *from, char *to) const {
    UInts word[Vectors] = {};
    int64_t column = startColumn;
    TUNE_UNROLL
    for (int i = 0; i < Dot::depth - Fresh; ++i)
      append(word, from, column + i);
    TUNE_NO_UNROLL
    for (char *end = to + words * wordStride; to != end;
         to += wordStride, column += step) {
      TUNE_UNROLL
      for (int i = Dot::depth - Fresh; i < Dot::depth; ++i)
        append(word, from, column + i);
      TUNE_UNROLL
      for (int v = 0; v < Vectors; ++v)
        store(to + v * vectorBytes, word[v]);
    }
  }

  const char *input;
  int64_t pixelStride;
  uint64_t width;
  int64_t step, words, startColumn, count;
  int32_t padValue;
};

/// The first output's words are `offset` bytes after each tap's.
template <typename Dot, int Rows, int Vectors>
TUNE_INLINE void addTaps(typename Dot::Sums (&sums)[Rows][Vectors],
                         const char *const *tap, const char *const *tapsEnd,
                         int64_t offset, int64_t stride, const char *weights) {
  TUNE_NO_UNROLL
  do {
    const char *from = *tap + offset;
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      Ints factors = load<Ints>(weights + v * vectorBytes);
      TUNE_UNROLL
      for (int r = 0; r < Rows; ++r)
        Dot::add(sums[r][v], load<Ints>(from + r * stride + v * vectorBytes),
                 factors);
    }
    weights += Vectors * vectorBytes;
  } while (++tap != tapsEnd);
}

template <typename Dot, int Rows, int Vectors>
TUNE_NOINLINE void depthwiseTiles(const DepthwiseArgs &args, const Block &block,
                                  int64_t rowStart, int64_t column,
                                  int64_t tiles) {
  int64_t stride = args.outputStep * Vectors * vectorBytes;
  const char **tapsEnd = args.taps + args.tapRows * args.tapWords;
  for (; tiles > 0; --tiles, column += Rows) {
    typename Dot::Sums sums[Rows][Vectors] = {};
    if constexpr (isWide<Dot>) {
      WideSums<Rows, Vectors> totals(args.epilogue, block.channel);
      for (int digit = args.digits.count - 1;; --digit) {
        addTaps<Dot>(sums, args.taps, tapsEnd, column * stride, stride,
                     block.weights + digit * args.digits.stride);
        if (digit == 0)
          break;
        totals.take(sums, digit);
      }
      totals.template finishWith<Rows == mostRows>(
          sums, args.epilogue, rowStart + column, block.channel,
          block.channels);
    } else {
      startAtBias(sums, args.epilogue, block.channel);
      addTaps<Dot>(sums, args.taps, tapsEnd, column * stride, stride,
                   block.weights);
      finish<Rows >= mostRows - 1 && !isFloat<typename Dot::Sums>>(
          sums, args.epilogue, rowStart + column, block.channel,
          block.channels);
    }
  }
}

template <typename Dot, int Vectors, bool Partial>
TUNE_NOINLINE void depthwiseBlock(const DepthwiseArgs &args, const Block &block,
                                  const Tiling &tiling) {
  const Stager<Dot, Vectors, Partial> stager(args, block);
  int64_t span = (args.tapRows - 1) * args.dilationY + 1;
  int64_t rowBytes = args.stagedWords * stager.wordStride;
  // The window's first row is in slot `head`; its first `ready` rows are there.
  int64_t head = 0, ready = 0;
  auto slot = [&](int64_t row) {
    return args.ring + (head + row - (head + row < span ? 0 : span)) * rowBytes;
  };

  for (int64_t output = 0; output < args.rows; ++output) {
    for (; ready < span; ++ready) {
      int64_t row = args.startRow + output * args.strideY + ready;
      if (row < 0 || row >= args.height)
        stager.fill(slot(ready));
      else
        stager.stage(row - args.firstInputRow, slot(ready));
    }
    const char **tap = args.taps;
    for (int64_t row = 0; row < span; row += args.dilationY) {
      TUNE_NO_UNROLL
      for (int64_t word = 0; word < args.tapWords; ++word)
        *tap++ = slot(row) + word * args.tapStep * stager.wordStride;
    }

    forEachHeight<mostRows>(
        tiling, [&](auto rows, int64_t first, int64_t tiles) {
          depthwiseTiles<Dot, decltype(rows)::value, Vectors>(
              args, block, output * args.outputWidth, first, tiles);
        });
    int64_t passed = min(args.strideY, span);
    ready -= passed;
    head += passed - (head + passed < span ? 0 : span);
  }
}

template <typename Dot>
void depthwise(const DepthwiseArgs &args) {
  Tiling tiling(args.outputWidth, mostRows);
  Block block = {args.weights, 0, 0};
  while (int64_t left = args.epilogue.channels - block.channel) {
    int vectors = depthwiseBlockVectors(left, lanes, args.vectors);
    block.channels = min<int64_t>(left, vectors * lanes);
    if (left < lanes)
      depthwiseBlock<Dot, 1, true>(args, block, tiling);
    else
      withConstant<mostVectors>(vectors, [&](auto width) {
        depthwiseBlock<Dot, decltype(width)::value, false>(args, block, tiling);
      });
    block.channel += block.channels;
    block.weights += args.tapRows * args.tapWords * vectors * vectorBytes;
  }
}

template <typename Dot>
void addDepthwiseFor(DotKernels &kernels) {
  if constexpr (hasKernels<Dot>) {
    kernels.depthwiseVectors = mostVectors;
    kernels.depthwise = depthwise<Dot>;
  }
}

} // namespace

void addDepthwise(KernelTable &table) {
  addDepthwiseFor<FloatDot>(table.floats);
  // Beside bytes, only weights with a zero point need it, so the base's serves.
  if constexpr (__is_same(ByteDot, void))
    addDepthwiseFor<ShortDot>(table.shorts);
  addDepthwiseFor<ByteDot>(table.bytes);
  addDepthwiseFor<WideDot>(table.wide);
}

} // namespace tune::rt::TUNE_ISA
