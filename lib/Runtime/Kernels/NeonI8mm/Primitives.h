//===- Primitives.h - NEON with 8-bit matrix products -----------*- C++ -*-===//
//
// Portable/Primitives.h says what each name means.
//
// Register tile: up to 6 pixels by 4 vectors of channels. usmmla multiplies two
// words of two pixels with two words of two channels, so while a tile is summed
// each register holds a block of 2 x 2 sums.
//
// Packed layout: each two words of a run are [half][vector][2 channels][word],
// where half 0 has the first two channels of each vector. An odd last word
// stays [vector][lane].
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_NEONI8MM_PRIMITIVES_H
#define TUNE_LIB_RUNTIME_KERNELS_NEONI8MM_PRIMITIVES_H

#include "Kernels/Neon/Common.h"

namespace tune::rt::neoni8mm {

using FloatDot = Inherited;
using ShortDot = Inherited;

class ByteDot {
public:
  using Sums = Ints;
  static constexpr int depth = 4;
  static constexpr int temporaries = 0;
  static constexpr int tileRows(int vectors) { return 6; }

  TUNE_INLINE static void add(Ints &sums, Ints input, Ints weights) {
    sums =
        vusdotq_s32(sums, bitCast<Bytes>(input), bitCast<int8x16_t>(weights));
  }

  static void arrangeRun(char *run, int64_t words, int vectors) {
    int64_t stride = vectors * vectorBytes;
    for (; words >= 2; words -= 2, run += 2 * stride) {
      for (char *at = run; at != run + stride; at += vectorBytes) {
        Ints first = load<Ints>(at), second = load<Ints>(at + stride);
        store(at, vzip1q_s32(first, second));
        store(at + stride, vzip2q_s32(first, second));
      }
    }
  }

  template <int Rows, int Vectors, typename Prefetcher>
  TUNE_INLINE static void
  addRuns(Ints (&sums)[Rows][Vectors], const char *const (&rows)[Rows],
          const int64_t *offsets, int64_t runs, int64_t words,
          const char *&weights, Prefetcher &prefetcher) {
    // An odd last row is its own partner.
    Ints blocks[(Rows + 1) / 2][2][Vectors];
    TUNE_UNROLL
    for (int r = 0; r < Rows; r += 2) {
      TUNE_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Ints upper = sums[r][v], lower = sums[min(r + 1, Rows - 1)][v];
        blocks[r / 2][0][v] = lowHalves(upper, lower);
        blocks[r / 2][1][v] = highHalves(upper, lower);
      }
    }
    TUNE_NO_UNROLL
    do {
      int64_t at = *offsets++;
      TUNE_NO_UNROLL
      for (int64_t left = words / 2; left > 0; --left, at += 2 * wordBytes) {
        prefetcher.advance();
        addWords<2>(blocks, rows, at, weights);
      }
      if (words % 2 != 0)
        addWords<1>(blocks, rows, at, weights);
    } while (--runs > 0);
    TUNE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      TUNE_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Ints left = blocks[r / 2][0][v], right = blocks[r / 2][1][v];
        sums[r][v] =
            r % 2 == 0 ? lowHalves(left, right) : highHalves(left, right);
      }
    }
  }

private:
  TUNE_INLINE static Ints lowHalves(Ints a, Ints b) {
    return vcombine_s32(vget_low_s32(a), vget_low_s32(b));
  }
  TUNE_INLINE static Ints highHalves(Ints a, Ints b) {
    return vcombine_s32(vget_high_s32(a), vget_high_s32(b));
  }

  template <int Words, int Pairs, int Rows, int Vectors>
  TUNE_INLINE static void addWords(Ints (&blocks)[Pairs][2][Vectors],
                                   const char *const (&rows)[Rows], int64_t at,
                                   const char *&weights) {
    auto read = [&](int row) {
      const char *from = rows[min(row, Rows - 1)] + at;
      return Words == 2 ? load<int32x2_t>(from)
                        : int32x2_t{load<int32_t>(from), 0};
    };
    Bytes inputs[Pairs];
    TUNE_UNROLL
    for (int p = 0; p < Pairs; ++p)
      inputs[p] = bitCast<Bytes>(vcombine_s32(read(2 * p), read(2 * p + 1)));
    TUNE_UNROLL
    for (int half = 0; half < 2; ++half) {
      TUNE_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Ints column =
            load<Ints>(weights + (half % Words * Vectors + v) * vectorBytes);
        // The copy of a lone word meets the input's zeros.
        if constexpr (Words == 1)
          column = half == 0 ? vzip1q_s32(column, column)
                             : vzip2q_s32(column, column);
        TUNE_UNROLL
        for (int p = 0; p < Pairs; ++p)
          blocks[p][half][v] = vusmmlaq_s32(blocks[p][half][v], inputs[p],
                                            bitCast<int8x16_t>(column));
      }
    }
    weights += Words * Vectors * vectorBytes;
  }
};

using PairDot = void;

} // namespace tune::rt::neoni8mm

#endif // TUNE_LIB_RUNTIME_KERNELS_NEONI8MM_PRIMITIVES_H
