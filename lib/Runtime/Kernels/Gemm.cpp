//===- Gemm.cpp - Matrix products for conv, matmul and Winograd -----------===//
//
// Register tile: `Rows` pixels by `Vectors` vectors of output channels; 6 x 4
// with 32 registers, 6 x 2 with 16. Each step loads one word of weights for
// every channel, and broadcasts one word of each pixel against them.
//
// Packed layout: panels as wide as the tile, each [word][vector][lane], so a
// tile reads its weights as one stream.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/LongSum.h"
#include "Kernels/WideSums.h"

namespace tune::rt::TUNE_ISA {
namespace {

constexpr int mostVectors = registers >= 32 ? 4 : lanes > 4 ? 3 : 2;

template <typename Dot>
constexpr bool hasOwnLoop = requires { Dot::tileRows; };

/// More than 8 rows would run out of general registers for their pointers.
template <typename Dot>
constexpr int mostRows(int vectors) {
  if constexpr (hasOwnLoop<Dot>)
    return Dot::tileRows(vectors);
  int rows = (registers - vectors - 1 - Dot::temporaries) / vectors;
  // Slow products gain nothing from more sums, and each height adds code.
  if ((Dot::temporaries > 0 || isWide<Dot>) && rows * vectors > 16)
    rows = 16 / vectors;
  int most = Dot::temporaries > 0 && registers >= 32 ? 6 : 8;
  return rows < most ? rows : most;
}

/// Rows are divided evenly, so a far lower tile is only met in a small layer.
template <typename Dot, int Rows, int Vectors>
constexpr bool isUsualTile = 4 * Rows >= 3 * mostRows<Dot>(Vectors);

/// Fetches the next panel while this one is in use. At batch 1 weights are read
/// from far away, faster than memory could deliver them on demand.
struct Prefetcher {
  uintptr_t next;
  int64_t step;
  /// Prefetches take the place of products, so most layers make one for every
  /// two words. With a few tiles, as in a matmul on a short sentence, that
  /// would leave much of the panel behind. A single tile is bound by its own
  /// loads.
  bool isEager;

  /// For each word, if eager: enough that two tiles fetch a whole panel.
  static constexpr int eagerLines(int vectors) {
    return (vectors * vectorBytes + 127) / 128;
  }

  /// Spreads a panel of `vectors` over the steps of `tiles` tiles.
  TUNE_INLINE Prefetcher(const char *from, int vectors, int64_t tiles)
      : next(reinterpret_cast<uintptr_t>(from)),
        step((2 * vectors * vectorBytes + tiles - 1) / tiles),
        isEager(step > 64 && tiles > 1) {
    step = min<int64_t>(isEager ? step / (2 * eagerLines(vectors)) : step, 64);
  }

  template <int Lines = 1>
  TUNE_INLINE void advance() {
    TUNE_UNROLL
    for (int line = 0; line < Lines; ++line) {
      // An integer, since the address may lie past the last weights.
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<char *>(next + line * step), 0, 2);
    }
    next += Lines * step;
  }
};

template <typename Dot, int Rows, int Vectors>
TUNE_INLINE void addWord(typename Dot::Sums (&sums)[Rows][Vectors],
                         const char *const (&rows)[Rows], int64_t offset,
                         const char *&weights) {
  Ints columns[Vectors];
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v)
    columns[v] = load<Ints>(weights + v * vectorBytes);
  weights += Vectors * vectorBytes;
  TUNE_UNROLL
  for (int r = 0; r < Rows; ++r) {
    Ints input = splat(load<int32_t>(rows[r] + offset));
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v)
      Dot::add(sums[r][v], input, columns[v]);
  }
}

template <typename Dot, int Rows, int Vectors>
TUNE_INLINE void addRun(typename Dot::Sums (&sums)[Rows][Vectors],
                        const char *const (&rows)[Rows], int64_t offset,
                        int64_t words, const char *&weights,
                        Prefetcher &prefetcher) {
  if constexpr (hasOwnLoop<Dot>)
    return Dot::addRuns(sums, rows, &offset, 1, words, weights, prefetcher);
  int64_t end = offset + words * wordBytes;
  int64_t pairsFrom = prefetcher.isEager ? end : offset + words % 2 * wordBytes;
  TUNE_NO_UNROLL
  for (; offset != pairsFrom; offset += wordBytes) {
    // Or the compiler makes a copy of each row's pointer, and advances them
    // all.
    __asm__("" : "+r"(offset));
    prefetcher.advance<Prefetcher::eagerLines(Vectors)>();
    addWord<Dot>(sums, rows, offset, weights);
  }
  TUNE_NO_UNROLL
  for (; offset != end; offset += 2 * wordBytes) {
    __asm__("" : "+r"(offset));
    prefetcher.advance();
    addWord<Dot>(sums, rows, offset, weights);
    addWord<Dot>(sums, rows, offset + wordBytes, weights);
  }
}

/// Widens once for two words. With 16 registers the weights stay in memory.
template <typename Dot, int Rows, int Vectors>
TUNE_INLINE void addJoinedRun(Ints (&sums)[Rows][Vectors],
                              const char *const (&rows)[Rows], int64_t offset,
                              int64_t words, const char *&weights,
                              Prefetcher &prefetcher) {
  const int64_t end = offset + words / 2 * 2 * wordBytes;
  TUNE_NO_UNROLL
  for (; offset != end; offset += 2 * wordBytes) {
    __asm__("" : "+r"(offset));
    if (prefetcher.isEager)
      prefetcher.advance<2 * Prefetcher::eagerLines(Vectors) - 1>();
    prefetcher.advance();
    TUNE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if constexpr ((Rows + 3) * Vectors + 3 > registers)
        __asm__("" : "+r"(weights));
      Shorts pairs[Vectors] = {};
      TUNE_UNROLL
      for (int word = 0; word < 2; ++word) {
        const Ints input =
            splat(load<int32_t>(rows[r] + offset + word * wordBytes));
        TUNE_UNROLL
        for (int v = 0; v < Vectors; ++v)
          Dot::addPairs(
              pairs[v],
              Dot::multiply(input, load<Ints>(weights + (word * Vectors + v) *
                                                            vectorBytes)));
      }
      TUNE_UNROLL
      for (int v = 0; v < Vectors; ++v)
        Dot::widen(sums[r][v], pairs[v]);
    }
    weights += 2 * Vectors * vectorBytes;
  }
  if (words % 2 != 0)
    addWord<Dot>(sums, rows, offset, weights);
}

template <typename Dot, int Rows, int Vectors>
TUNE_INLINE void addExcess(Ints (&sums)[Rows][Vectors],
                           const char *const (&rows)[Rows],
                           const ExcessSteps &excess, int64_t firstVector) {
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    int64_t first = excess.starts[firstVector + v];
    const int64_t *end =
        excess.offsets + 2 * excess.starts[firstVector + v + 1];
    const char *from = excess.weights + first * vectorBytes;
    TUNE_NO_UNROLL
    for (const int64_t *offsets = excess.offsets + 2 * first; offsets != end;
         offsets += 2, from += vectorBytes) {
      Ints weights = load<Ints>(from);
      int64_t lower = offsets[0], upper = offsets[1];
      TUNE_UNROLL
      for (int r = 0; r < Rows; ++r)
        Dot::add(sums[r][v],
                 Dot::joinHalves(splat(load<int32_t>(rows[r] + lower)),
                                 splat(load<int32_t>(rows[r] + upper))),
                 weights);
    }
  }
}

struct Panel {
  const char *weights;
  int64_t channel, channels;
  /// The pixels whose last vector may be stored whole, into the next pixel.
  int64_t overrunning;
  Prefetcher prefetcher;

  TUNE_INLINE int64_t channelsUpTo(int64_t pixel) const {
    return pixel <= overrunning ? mostVectors * lanes : channels;
  }
};

template <int Rows, int Vectors>
TUNE_INLINE void wideTile(const GemmArgs &args, const Panel &panel,
                          const char *const (&rows)[Rows], int64_t pixel,
                          Prefetcher &prefetcher) {
  WideSums<Rows, Vectors> totals(args.epilogue, panel.channel);
  Ints sums[Rows][Vectors] = {};
  int digit = args.digits.count - 1;
  const char *weights = panel.weights + digit * args.digits.stride;
  for (int64_t run = 0, word = 0;;) {
    int64_t room = wideWords >> (args.digits.count - 1);
    TUNE_NO_UNROLL
    do {
      int64_t words = min(room, args.runWords - word);
      addRun<WideDot>(sums, rows, args.runOffsets[run] + word * wordBytes,
                      words, weights, prefetcher);
      room -= words;
      word += words;
      if (word == args.runWords) {
        word = 0;
        ++run;
      }
    } while (room > 0 && run < args.runs);
    if (run == args.runs && digit == 0)
      break;
    totals.take(sums, digit);
    if (run == args.runs) {
      run = digit = 0;
      weights = panel.weights;
    }
  }
  totals.template finishWith<isUsualTile<WideDot, Rows, Vectors>>(
      sums, args.epilogue, pixel, panel.channel,
      panel.channelsUpTo(pixel + Rows));
}

template <typename Dot, int Rows, int Vectors>
TUNE_INLINE void narrowTile(const GemmArgs &args, const Panel &panel,
                            const char *const (&rows)[Rows], int64_t pixel,
                            Prefetcher &prefetcher) {
  typename Dot::Sums sums[Rows][Vectors];
  startAtBias(sums, args.epilogue, panel.channel);
  using Sums = typename Dot::Sums;
  if constexpr (!isFloat<Sums>) {
    if (const int32_t *zeroPoints = args.epilogue.rowZeroPoints) {
      TUNE_FOR_TILE(r, v)
      sums[r][v] = bitCast<Ints>(bitCast<UInts>(sums[r][v]) *
                                 static_cast<uint32_t>(zeroPoints[pixel + r]));
    }
  }
  int64_t run = 0, end = args.runs;
  if (args.usedRuns) {
    run = args.usedRuns[pixel + Rows - 1].begin;
    end = args.usedRuns[pixel].end;
  }
  const char *weights =
      panel.weights + run * args.runWords * Vectors * vectorBytes;
  if constexpr (__is_same(Dot, PairDot)) {
    // Other tiles are bound by their loads.
    constexpr bool gainsByJoining = Rows > 1 && Vectors > 1;
    TUNE_NO_UNROLL
    do
      if (gainsByJoining && args.excess.joinsWords)
        addJoinedRun<Dot>(sums, rows, args.runOffsets[run], args.runWords,
                          weights, prefetcher);
      else
        addRun<Dot>(sums, rows, args.runOffsets[run], args.runWords, weights,
                    prefetcher);
    while (++run < end);
    addExcess<Dot>(sums, rows, args.excess,
                   (panel.channel - args.firstChannel) / lanes);
  } else if constexpr (hasOwnLoop<Dot>) {
    Dot::addRuns(sums, rows, args.runOffsets + run, end - run, args.runWords,
                 weights, prefetcher);
  } else {
    TUNE_NO_UNROLL
    do
      addRun<Dot>(sums, rows, args.runOffsets[run], args.runWords, weights,
                  prefetcher);
    while (++run < end);
  }
  finish<isUsualTile<Dot, Rows, Vectors>, Sums, elementFor<Sums>,
         !isFloat<Sums>>(sums, args.epilogue, pixel, panel.channel,
                         panel.channelsUpTo(pixel + Rows));
}

template <typename Dot, int Rows, int Vectors>
TUNE_NOINLINE void gemmTiles(const GemmArgs &args, Panel &panel, int64_t pixel,
                             int64_t tiles) {
  Prefetcher prefetcher = panel.prefetcher;
  for (; tiles > 0; --tiles, pixel += Rows) {
    const char *rows[Rows];
    TUNE_UNROLL
    for (int r = 0; r < Rows; ++r)
      rows[r] = args.input + args.pixelOffsets[pixel + r];
    if constexpr (isWide<Dot>)
      wideTile<Rows, Vectors>(args, panel, rows, pixel, prefetcher);
    else
      narrowTile<Dot, Rows, Vectors>(args, panel, rows, pixel, prefetcher);
  }
  panel.prefetcher = prefetcher;
}

template <typename Dot, int Rows, int Vectors>
TUNE_NOINLINE void batchTiles(const BatchGemmArgs &args, int64_t matrix,
                              int64_t row, int64_t tiles, Prefetcher &shared) {
  Prefetcher prefetcher = shared;
  const char *input = args.input + matrix * args.inputStride;
  char *to = args.sums + matrix * args.sumStride + row * Vectors * vectorBytes;
  for (; tiles > 0; --tiles, row += Rows, to += Rows * Vectors * vectorBytes) {
    const char *rows[Rows];
    TUNE_UNROLL
    for (int r = 0; r < Rows; ++r)
      rows[r] = input + (row + r) * args.rowStride;
    typename Dot::Sums sums[Rows][Vectors];
    TUNE_FOR_TILE(r, v) sums[r][v] = typename Dot::Sums{};
    const char *weights =
        args.weights + matrix * args.words * Vectors * vectorBytes;
    addRun<Dot>(sums, rows, 0, args.words, weights, prefetcher);
    TUNE_FOR_TILE(r, v) store(to + (r * Vectors + v) * vectorBytes, sums[r][v]);
  }
  shared = prefetcher;
}

template <typename Dot>
void batchGemm(const BatchGemmArgs &args) {
  withConstant<mostVectors>(args.vectors, [&](auto width) {
    constexpr int vectors = decltype(width)::value;
    // Bytes come here only for the sums of a panel's weights.
    constexpr int most = Dot::depth == 4 ? 1 : mostRows<Dot>(vectors);
    Tiling tiling(args.rows, most);
    int64_t matrixBytes = args.words * vectors * vectorBytes;
    Prefetcher prefetcher(args.weights, vectors, tiling.tall + tiling.low);
    for (int64_t matrix = 0; matrix < args.count; ++matrix) {
      prefetcher.next = reinterpret_cast<uintptr_t>(args.weights) +
                        (matrix + 1) * matrixBytes;
      forEachHeight<most>(tiling, [&](auto rows, int64_t first, int64_t tiles) {
        batchTiles<Dot, decltype(rows)::value, vectors>(args, matrix, first,
                                                        tiles, prefetcher);
      });
    }
  });
}

/// How many pixels from `pixel` on lie at equal distances.
[[maybe_unused]] int64_t countEvenPixels(const GemmArgs &args, int64_t pixel,
                                         int64_t most) {
  const int64_t *offsets = args.pixelOffsets + pixel;
  int64_t count = 1;
  while (count < min(most, args.pixels - pixel) &&
         offsets[count] - offsets[count - 1] == offsets[1] - offsets[0])
    ++count;
  return count;
}

/// A panel of f32 products whose sums are taken in blocks.
template <typename Dot, int Vectors>
TUNE_NOINLINE void longPanel(const GemmArgs &args, const Panel &panel) {
  constexpr int most = mostRows<Dot>(Vectors);
  constexpr int64_t blockWords = 4 * blockTerms;
  for (int64_t pixel = 0, rows = 0; pixel < args.pixels; pixel += rows) {
    rows = countEvenPixels(args, pixel, most);
    const int64_t *offsets = args.pixelOffsets + pixel;
    int64_t run = args.usedRuns ? args.usedRuns[pixel + rows - 1].begin : 0;
    int64_t end = args.usedRuns ? args.usedRuns[pixel].end : args.runs;
    LongSum totals[most][Vectors];
    for (; run < end; ++run) {
      for (int64_t word = 0; word < args.runWords; word += blockWords) {
        Floats block[most][Vectors];
        batchGemm<Dot>(
            {.input = args.input + offsets[0] + args.runOffsets[run] +
                      word * wordBytes,
             .rowStride = rows > 1 ? offsets[1] - offsets[0] : 0,
             .count = 1,
             .rows = rows,
             .words = min(args.runWords - word, blockWords),
             .weights = panel.weights +
                        (run * args.runWords + word) * Vectors * vectorBytes,
             .vectors = Vectors,
             .sums = reinterpret_cast<char *>(block)});
        for (int64_t r = 0; r < rows; ++r)
          for (int v = 0; v < Vectors; ++v)
            totals[r][v].add(block[r][v]);
      }
    }
    TUNE_NO_UNROLL
    for (int64_t r = 0; r < rows; ++r) {
      Floats sums[1][Vectors];
      startAtBias(sums, args.epilogue, panel.channel);
      for (int v = 0; v < Vectors; ++v)
        sums[0][v] += totals[r][v].rounded();
      finish<false>(sums, args.epilogue, pixel + r, panel.channel,
                    panel.channels);
    }
  }
}

/// The panel that starts `done` channels after the first.
template <typename Dot>
void gemmPanel(const GemmArgs &args, int64_t done, int64_t overrunning) {
  int64_t columnBytes = args.runs * args.runWords * vectorBytes;
  int64_t channels = min<int64_t>(args.channels - done, args.vectors * lanes);
  const char *weights = args.weights + done / lanes * columnBytes;
  withConstant<mostVectors>((channels + lanes - 1) / lanes, [&](auto width) {
    constexpr int vectors = decltype(width)::value;
    constexpr int most = mostRows<Dot>(vectors);
    Tiling tiling(args.pixels, most);
    Panel panel = {weights, args.firstChannel + done, channels, overrunning,
                   Prefetcher(weights + vectors * columnBytes, vectors,
                              tiling.tall + tiling.low)};
    if constexpr (__is_same(Dot, FloatDot)) {
      if (args.runs * args.runWords > shortProducts)
        return longPanel<Dot, vectors>(args, panel);
    }
    forEachHeight<most>(tiling, [&](auto rows, int64_t first, int64_t tiles) {
      gemmTiles<Dot, decltype(rows)::value, vectors>(args, panel, first, tiles);
    });
  });
}

template <typename Dot>
void gemm(const GemmArgs &args) {
  int64_t width = args.vectors * lanes, end = args.channels;
  // Partial vectors are slow to store. Where this call writes whole pixels, the
  // last panel goes first, and what it spills into a pixel is overwritten.
  if (int64_t spill = -end & (lanes - 1);
      spill > 0 && end == args.epilogue.channels && args.pixels > 1) {
    int64_t spoiled = (spill + end - 1) / end;
    end = end / width * width;
    gemmPanel<Dot>(args, end, args.pixels - spoiled);
  }
  for (int64_t done = 0; done < end; done += width)
    gemmPanel<Dot>(args, done, 0);
}

template <typename Dot>
int64_t spin(int64_t rounds) {
  constexpr int count = registers - 4;
  // Volatile, so that the compiler can neither foresee nor drop the sums.
  volatile int32_t opaque = 0;
  typename Dot::Sums sums[count];
  for (auto &sum : sums)
    sum = bitCast<typename Dot::Sums>(splat(opaque));
  Ints weights = splat(opaque);
  TUNE_NO_UNROLL
  for (int64_t round = 0; round < rounds; ++round) {
    // Each sum is its own input: a load for every product would be the limit.
    TUNE_UNROLL
    for (auto &sum : sums)
      Dot::add(sum, bitCast<Ints>(sum), weights);
  }
  for (const auto &sum : sums)
    opaque = bitCast<Ints>(sum)[0] | bitCast<Ints>(sum)[lanes - 1];
  return rounds * count * lanes * Dot::depth;
}

/// Its add() is not what such a loop multiplies with, so this runs the loop, on
/// memory that stays in the first-level cache.
template <typename Dot>
  requires hasOwnLoop<Dot>
int64_t spin(int64_t rounds) {
  constexpr int64_t words = 128, offset = 0;
  alignas(vectorBytes) char zeros[words * mostVectors * vectorBytes] = {};
  // Volatile, so that the compiler can neither foresee nor drop the sums.
  const char *volatile opaque = zeros;
  constexpr int height = Dot::tileRows(mostVectors);
  const char *rows[height];
  for (const char *&row : rows)
    row = opaque;
  typename Dot::Sums sums[height][mostVectors] = {};
  Prefetcher prefetcher(zeros, 0, 1);
  int64_t done = 0;
  for (; done < rounds; done += words) {
    const char *weights = opaque;
    Dot::addRuns(sums, rows, &offset, 1, words, weights, prefetcher);
  }
  for (const auto &row : sums)
    for (const auto &sum : row)
      opaque = zeros + (bitCast<Ints>(sum)[0] | bitCast<Ints>(sum)[lanes - 1]);
  return done * height * mostVectors * lanes * Dot::depth;
}

template <typename Dot>
void addGemmFor(DotKernels &kernels) {
  if constexpr (hasKernels<Dot>) {
    kernels.inputOffset = inputOffsetOf<Dot>;
    if constexpr (requires { Dot::arrangeRun; })
      kernels.arrangeRun = Dot::arrangeRun;
    kernels.depth = Dot::depth;
    kernels.gemmVectors = mostVectors;
    kernels.gemm = gemm<Dot>;
    kernels.spin = spin<Dot>;
    if constexpr (!__is_same(Dot, PairDot) && !isWide<Dot>)
      kernels.batchGemm = batchGemm<Dot>;
  }
}

} // namespace

void addGemm(KernelTable &table) {
  addGemmFor<FloatDot>(table.floats);
  addGemmFor<ShortDot>(table.shorts);
  addGemmFor<ByteDot>(table.bytes);
  addGemmFor<PairDot>(table.pairs);
  addGemmFor<WideDot>(table.wide);
}

} // namespace tune::rt::TUNE_ISA
