//===- Sliding.cpp - Depthwise conv in f32, read in place -----------------===//
//
// Register tile: 7 neighbouring outputs by 2 vectors of channels, or by 1 with
// 16 registers. Each input of a kernel row is loaded once, and meets all the
// taps that reach it. Tiles go down the image, so the rows that they share stay
// in the first-level cache however wide it is.
//
// Packed layout: as in Depthwise.cpp, but the last vector is whole. It may
// overlap the one before it.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {
namespace {

/// It divides the widths of most classifiers' images.
constexpr int tileWidth = 7;
constexpr int mostVectors = registers >= 32 ? 2 : 1;

alignas(vectorBytes) constexpr char padding[mostVectors * vectorBytes] = {};

/// An input column is at `base`, plus the row's offset if it is no padding.
struct Column {
  uintptr_t base, mask;
};

template <int Taps, int Stride, int Vectors>
TUNE_INLINE void addTapRow(Floats (&sums)[tileWidth][Vectors],
                           const Column *columns, uintptr_t offset,
                           const char *weights) {
  Ints held[Taps][Vectors];
  TUNE_UNROLL
  for (int i = 0; i < Taps * Vectors; ++i)
    held[i / Vectors][i % Vectors] = load<Ints>(weights + i * vectorBytes);
  TUNE_UNROLL
  for (int i = 0; i < (tileWidth - 1) * Stride + Taps; ++i) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto *from = reinterpret_cast<const char *>(
        columns[i].base + (offset & columns[i].mask));
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Ints input = load<Ints>(from + v * vectorBytes);
      TUNE_UNROLL
      for (int tap = 0; tap < Taps; ++tap)
        if (int at = i - tap;
            at >= 0 && at % Stride == 0 && at / Stride < tileWidth)
          FloatDot::add(sums[at / Stride][v], input, held[tap][v]);
    }
  }
}

/// Shared by all kernel sizes.
template <int Vectors>
TUNE_NOINLINE void finishSpilled(const Floats (&sums)[tileWidth][Vectors],
                                 const Epilogue &shared, int64_t pixel,
                                 int64_t channel, int64_t pixels) {
  const Epilogue epilogue = shared;
  finish<false>(sums, epilogue, pixel, channel, Vectors * lanes, pixels);
}

/// The tiles from output `first` and from `channel` on, in every row.
template <int Taps, int Stride, int Vectors>
TUNE_NOINLINE void walkDown(const DepthwiseArgs &args, const Column *columns,
                            const char *weights, int64_t first,
                            int64_t channel) {
  constexpr int Rows = tileWidth, rowOfWeights = Taps * Vectors * vectorBytes;
  const Epilogue &epilogue = args.epilogue;
  const int64_t pixelBytes = epilogue.channels * wordBytes;
  const int64_t rowBytes = args.width * pixelBytes;

  const bool isUsual = !epilogue.residual && args.outputWidth >= tileWidth;
  for (int64_t output = 0; output < args.rows; ++output) {
    const int64_t top = args.startRow + output * args.strideY;
    Floats sums[tileWidth][Vectors];
    startAtBias(sums, epilogue, channel);
    const int64_t end = min(args.tapRows, args.height - top);
    TUNE_NO_UNROLL
    for (int64_t row = max<int64_t>(-top, 0); row < end; ++row) {
      // Or the compiler copies the table to the stack, in every call.
      __asm__("" : "+r"(columns));
      addTapRow<Taps, Stride>(sums, columns,
                              (top + row - args.firstInputRow) * rowBytes +
                                  channel * wordBytes,
                              weights + row * rowOfWeights);
    }
    const int64_t pixel = output * args.outputWidth + first;
    if (isUsual) {
      storeTile<false>(sums, epilogue.stage, epilogue.output,
                       pixel * epilogue.channels + channel, epilogue.channels,
                       0, epilogue.factors, channel);
      continue;
    }
    Floats spilled[tileWidth][Vectors];
    TUNE_FOR_TILE(r, v) spilled[r][v] = sums[r][v];
    finishSpilled(spilled, epilogue, pixel, channel, args.outputWidth);
  }
}

template <int Vectors>
auto *walkFor(const DepthwiseArgs &args) {
  const bool isDense = args.outputStep == 1;
  if (args.tapWords == 3)
    return isDense ? walkDown<3, 1, Vectors> : walkDown<3, 2, Vectors>;
  if (args.tapWords == 5)
    return isDense ? walkDown<5, 1, Vectors> : walkDown<5, 2, Vectors>;
  return isDense ? walkDown<7, 1, Vectors> : walkDown<7, 2, Vectors>;
}

void slidingDepthwise(const DepthwiseArgs &args) {
  const int64_t channels = args.epilogue.channels;
  for (int64_t next = 0; next < args.outputWidth; next += tileWidth) {
    // The last tile may overlap the one before it.
    const int64_t first =
        max<int64_t>(min(next, args.outputWidth - tileWidth), 0);
    Column columns[(tileWidth - 1) * 2 + 7];
    for (int64_t i = 0; i < (tileWidth - 1) * args.outputStep + args.tapWords;
         ++i) {
      const int64_t x = args.startColumn + first * args.outputStep + i;
      columns[i] = x >= 0 && x < args.width
                       ? Column{reinterpret_cast<uintptr_t>(
                                    args.input + x * channels * wordBytes),
                                ~uintptr_t{0}}
                       : Column{reinterpret_cast<uintptr_t>(padding), 0};
    }
    for (int64_t channel = 0; channel < channels;) {
      const int vectors =
          depthwiseBlockVectors(channels - channel, lanes, args.vectors);
      withConstant<mostVectors>(vectors, [&](auto width) {
        walkFor<decltype(width)::value>(args)(
            args, columns,
            args.weights + channel * args.tapRows * args.tapWords * wordBytes,
            first, min(channel, channels - lanes));
      });
      channel += vectors * lanes;
    }
  }
}

} // namespace

void addSliding(KernelTable &table) {
  table.slidingVectors = mostVectors;
  table.slidingDepthwise = slidingDepthwise;
}

} // namespace tune::rt::TUNE_ISA
