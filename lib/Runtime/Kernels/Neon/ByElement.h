//===- ByElement.h - The inner loop of NEON products ------------*- C++ -*-===//
//
// Register tile: up to 6 pixels by 4 vectors of channels. One load brings four
// words of a pixel, and each product names one of them, so nothing is
// broadcast.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_NEON_BYELEMENT_H
#define TUNE_LIB_RUNTIME_KERNELS_NEON_BYELEMENT_H

#include "Kernels/Neon/Common.h"

namespace tune::rt::TUNE_ISA {

/// `Dot` has loadWeights() and addElement<Word>(), which multiplies one word of
/// its input with every lane of the weights. `WidestRows` is the most
/// that fit the registers beside 4 vectors.
template <typename Dot, int WidestRows>
class ByElement {
public:
  static constexpr int tileRows(int vectors) {
    return vectors < 4 ? 6 : WidestRows;
  }

  template <typename Sums, int Rows, int Vectors, typename Prefetcher>
  TUNE_INLINE static void
  addRuns(Sums (&sums)[Rows][Vectors], const char *const (&rows)[Rows],
          const int64_t *offsets, int64_t runs, int64_t words,
          const char *&weights, Prefetcher &prefetcher) {
    TUNE_NO_UNROLL
    do {
      int64_t at = *offsets++;
      TUNE_NO_UNROLL
      for (int64_t left = words / lanes; left > 0; --left, at += vectorBytes) {
        prefetcher.advance();
        prefetcher.advance();
        addWords<lanes>(sums, rows, at, weights);
      }
      TUNE_NO_UNROLL
      for (int64_t left = words % lanes; left > 0; --left, at += wordBytes)
        addWords<1>(sums, rows, at, weights);
    } while (--runs > 0);
  }

private:
  template <int Words, typename Sums, int Rows, int Vectors>
  TUNE_INLINE static void addWords(Sums (&sums)[Rows][Vectors],
                                   const char *const (&rows)[Rows], int64_t at,
                                   const char *&weights) {
    Ints inputs[Rows];
    TUNE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      inputs[r] = Words == 1 ? Ints{load<int32_t>(rows[r] + at)}
                             : load<Ints>(rows[r] + at);
      if constexpr (inputOffsetOf<Dot> != 0)
        inputs[r] = Dot::offsetInput(inputs[r]);
    }
    addFrom<0, Words>(sums, inputs, weights);
    weights += Words * Vectors * vectorBytes;
  }

  template <int Word, int Words, typename Sums, int Rows, int Vectors>
  TUNE_INLINE static void addFrom(Sums (&sums)[Rows][Vectors],
                                  const Ints (&inputs)[Rows],
                                  const char *weights) {
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      auto column =
          Dot::loadWeights(weights + (Word * Vectors + v) * vectorBytes);
      TUNE_UNROLL
      for (int r = 0; r < Rows; ++r)
        Dot::template addElement<Word>(sums[r][v], inputs[r], column);
    }
    if constexpr (Word + 1 < Words)
      addFrom<Word + 1, Words>(sums, inputs, weights);
  }
};

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_NEON_BYELEMENT_H
