//===- WideSums.h - Sums that outgrow 32 bits -------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_WIDESUMS_H
#define TUNE_LIB_RUNTIME_KERNELS_WIDESUMS_H

#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {

/// Marks the kernels whose activations are i16.
struct WideDot : ShortDot {};

template <typename Dot>
constexpr bool isWide = __is_same(Dot, WideDot);

/// What a register tile has summed so far, kept in memory. Most tiles need
/// nothing there but the bias.
template <int Rows, int Vectors>
class WideSums {
public:
  TUNE_INLINE WideSums(const Epilogue &epilogue, int64_t channel)
      : totals(epilogue.bias + channel * sizeof(double)) {}

  /// Takes over `sums`, which are of the given digit, and clears them.
  TUNE_INLINE void take(Ints (&sums)[Rows][Vectors], int digit) {
    double worth = digit == 0 ? 1 : 256;
    TUNE_FOR_TILE(r, v) {
      Doubles total;
      read(total, r, v);
      total += __builtin_convertvector(sums[r][v], Doubles) * worth;
      __builtin_memcpy(own[r][v], &total, sizeof total);
      sums[r][v] = Ints{};
    }
    totals = own[0][0];
    rowBytes = sizeof own[0];
  }

  /// Adds the last `sums`, of the low digit, and goes on like finish().
  template <bool IsUsual>
  TUNE_INLINE void finishWith(const Ints (&sums)[Rows][Vectors],
                              const Epilogue &epilogue, int64_t pixel,
                              int64_t channel, int64_t channels) const {
    Floats rounded[Rows][Vectors];
    TUNE_FOR_TILE(r, v) {
      Doubles total;
      read(total, r, v);
      rounded[r][v] = __builtin_convertvector(
          total + __builtin_convertvector(sums[r][v], Doubles), Floats);
    }
    // With 16 lanes, code is largest.
    finish<IsUsual &&
               (lanes < 16 || (Vectors % 2 == 0 && __is_same(PairDot, void))),
           Floats, Element::I16>(rounded, epilogue, pixel, channel, channels);
  }

private:
  /// Two registers, and so never passed by value.
  using Doubles = double __attribute__((vector_size(2 * vectorBytes)));

  TUNE_INLINE void read(Doubles &to, int row, int vector) const {
    __builtin_memcpy(&to, totals + row * rowBytes + vector * sizeof to,
                     sizeof to);
  }

  const char *totals;
  int64_t rowBytes = 0;
  alignas(vectorBytes) char own[Rows][Vectors][2 * vectorBytes];
};

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_WIDESUMS_H
