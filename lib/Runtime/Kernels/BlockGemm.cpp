//===- BlockGemm.cpp - Products with weights in blocks --------------------===//
//
// Register tile: rows by two vectors of channels. The fields of a block are the
// unsigned side of the byte products, and each block's exact sums join f32
// ones.
//
// One row is bound by memory, and takes the fields apart in registers. For
// more, a panel is first unpacked to a byte for each field.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {
namespace {

constexpr int panelVectors = BlockGemmArgs::vectors;
constexpr int blockWords = sizeof(RowBlock::steps) / wordBytes;
constexpr int tallRows = registers >= 32 ? 6 : 4;

/// After its scales, a block has `Bits` vectors for each vector of channels.
constexpr int64_t blockBytes(int bits) {
  return (1 + panelVectors * bits) * vectorBytes;
}

TUNE_INLINE Ints pickBits(UInts words, int from, int count, int to) {
  const UInts moved = from > to ? words >> (from - to) : words << (to - from);
  return bitCast<Ints>(moved & 0x01010101U * (((1U << count) - 1) << to));
}

template <int Bits>
TUNE_INLINE Ints loadFields(const char *block, int word, int v) {
  auto plane = [&](int index) {
    return load<UInts>(block + (1 + index * panelVectors + v) * vectorBytes);
  };
  if constexpr (Bits == 8)
    return bitCast<Ints>(plane(word));
  const Ints low = pickBits(plane(word / 2), word % 2 * 4, 4, 0);
  if constexpr (Bits == 4 || Bits == 8) {
    return low;
  } else {
    const int at = word * (Bits - 4);
    return low | pickBits(plane(4 + at / 8), at % 8, Bits - 4, 4);
  }
}

/// Adds a block's products. Its fields have `Bits`, and are laid out as if they
/// had `Stored`.
template <typename Dot, int Bits, int Stored, int Rows, int Vectors>
TUNE_INLINE void addBlock(Ints (&sums)[Rows][Vectors], const char *block,
                          const RowBlock *const (&rows)[Rows], int64_t index) {
  auto inputAt = [&](int r, int word) {
    return splat(load<int32_t>(rows[r][index].steps + word * wordBytes));
  };
  if constexpr (requires { Dot::multiply; }) {
    // Pairs of products are summed in 16 bits for as long as they fit. Whole
    // bytes never do, and go in halves.
    constexpr int run = Bits == 8 ? blockWords : 128 >> Bits;
    TUNE_UNROLL
    for (int half = 0; half <= (Bits == 8); ++half) {
      TUNE_UNROLL
      for (int first = 0; first < blockWords; first += run) {
        Shorts pairs[Rows][Vectors] = {};
        TUNE_UNROLL
        for (int word = first; word < first + run; ++word) {
          TUNE_FOR_TILE(r, v) {
            Ints fields = loadFields<Stored>(block, word, v);
            if constexpr (Bits == 8)
              fields = pickBits(bitCast<UInts>(fields), 4 * half, 4, 0);
            Dot::addPairs(pairs[r][v], Dot::multiply(fields, inputAt(r, word)));
          }
        }
        TUNE_FOR_TILE(r, v) Dot::widen(sums[r][v], pairs[r][v], 1 << 4 * half);
      }
    }
  } else if constexpr (Dot::depth == 4) {
    TUNE_UNROLL
    for (int word = 0; word < blockWords; ++word) {
      TUNE_FOR_TILE(r, v)
      Dot::add(sums[r][v], loadFields<Stored>(block, word, v),
               inputAt(r, word));
    }
  } else {
    TUNE_NO_UNROLL
    for (int word = 0; word < blockWords; ++word) {
      TUNE_FOR_TILE(r, v) {
        const auto fields = bitCast<UInts>(loadFields<Stored>(block, word, v));
        const auto input = bitCast<Shorts>(inputAt(r, word));
        Dot::add(
            sums[r][v], bitCast<Ints>(fields & 0x00FF00FF),
            bitCast<Ints>(bitCast<Shorts>(bitCast<UInts>(input) << 8) >> 8));
        Dot::add(sums[r][v], bitCast<Ints>(fields >> 8 & 0x00FF00FF),
                 bitCast<Ints>(input >> 8));
      }
    }
  }
}

/// The last row stands in for those after it. With each block, `lines` of the
/// cache are fetched from `ahead` on.
template <typename Dot, int Bits, int Stored, int Rows>
TUNE_NOINLINE void blockTile(const BlockGemmArgs &args, const char *block,
                             int64_t row, int64_t channel, uintptr_t ahead,
                             int64_t lines) {
  constexpr int Vectors = panelVectors; // NOLINT(*-identifier-naming)
  const RowBlock *rows[Rows];
  TUNE_UNROLL
  for (int r = 0; r < Rows; ++r)
    rows[r] = args.input + min(row + r, args.rows - 1) * args.blocks;
  Floats totals[Rows][Vectors];
  startAtBias(totals, args.epilogue, channel);
  TUNE_NO_UNROLL
  for (int64_t index = 0, end = args.blocks; index < end; ++index) {
    TUNE_NO_UNROLL
    for (int64_t line = 0; line < lines; ++line, ahead += 64)
      // An integer, since the address may lie past the last weights.
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<char *>(ahead), 0, 2);
    Ints sums[Rows][Vectors];
    TUNE_FOR_TILE(r, v) sums[r][v] = splat(rows[r][index].start);
    addBlock<Dot, Bits, Stored>(sums, block, rows, index);
    const auto both = load<UInts>(block);
    const Floats scales[] = {bitCast<Floats>(both << 16),
                             bitCast<Floats>(both & 0xFFFF0000U)};
    TUNE_FOR_TILE(r, v)
    totals[r][v] = multiplyAdd(toFloats(sums[r][v]),
                               scales[v] * rows[r][index].scale, totals[r][v]);
    block += blockBytes(Stored);
  }
  Floats spilled[Rows * Vectors];
  TUNE_FOR_TILE(r, v) spilled[r * Vectors + v] = totals[r][v];
  const int64_t count = min<int64_t>(Rows, args.rows - row),
                channels = args.epilogue.channels - channel;
  if (channels > lanes)
    return finishRagged<Floats, Element::F32, false, Vectors>(
        spilled, count, args.epilogue, row, channel, channels);
  for (int64_t r = 0; r < count; ++r)
    finishRagged<Floats, Element::F32, false, 1>(
        spilled + r * Vectors, 1, args.epilogue, row + r, channel, channels);
}

template <int Bits>
TUNE_NOINLINE void unpackPanel(const char *from, int64_t blocks, char *to) {
  for (; blocks > 0; --blocks, from += blockBytes(Bits), to += blockBytes(8)) {
    store(to, load<Ints>(from));
    TUNE_UNROLL
    for (int i = 0; i < blockWords * panelVectors; ++i)
      store(to + (1 + i) * vectorBytes,
            loadFields<Bits>(from, i / panelVectors, i % panelVectors));
  }
}

template <typename Dot, int Bits>
void blockGemm(const BlockGemmArgs &args) {
  // Other products take any bytes alike.
  constexpr int tallBits = requires { Dot::multiply; } ? Bits : 8;
  constexpr int64_t blockLines = (blockBytes(Bits) + 63) / 64, distance = 4096;
  const int64_t panelBytes = args.blocks * blockBytes(Bits);
  const int64_t tiles = (args.rows + tallRows - 2) / tallRows;
  for (int64_t panel = args.firstPanel; panel < args.endPanel; ++panel) {
    const char *weights = args.weights + panel * panelBytes;
    const int64_t channel = panel * panelVectors * lanes;
    const auto address = reinterpret_cast<uintptr_t>(weights);
    if (Bits < 8 && tiles > 0)
      unpackPanel<Bits>(weights, args.blocks, args.scratch);
    for (int64_t tile = 0; tile < tiles; ++tile) {
      const int64_t lines = (blockLines + tiles - 1) / tiles;
      blockTile<Dot, tallBits, 8, tallRows>(
          args, Bits < 8 ? args.scratch : weights, tile * tallRows, channel,
          address + panelBytes + tile * lines * args.blocks * 64,
          tile * lines < blockLines ? lines : 0);
    }
    if (tiles * tallRows < args.rows)
      blockTile<Dot, Bits, Bits, 1>(args, weights, args.rows - 1, channel,
                                    address + distance,
                                    tiles == 0 ? blockLines : 0);
  }
}

template <typename Dot, typename... Slower>
void addFastest(KernelTable &table) {
  if constexpr (hasKernels<Dot>) {
    table.fieldOffset = inputOffsetOf<Dot>;
    table.blockGemm = [](const BlockGemmArgs &args) {
      (args.bits == 4   ? blockGemm<Dot, 4>
       : args.bits == 5 ? blockGemm<Dot, 5>
       : args.bits == 6 ? blockGemm<Dot, 6>
                        : blockGemm<Dot, 8>)(args);
    };
  } else {
    addFastest<Slower...>(table);
  }
}

} // namespace

void addBlockGemm(KernelTable &table) {
  addFastest<ByteDot, PairDot, ShortDot>(table);
}

} // namespace tune::rt::TUNE_ISA
