//===- Shuffles.h - Moving values between lanes -----------------*- C++ -*-===//
//
// Written as lists of indices, from which the compiler picks the instructions.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_SHUFFLES_H
#define TUNE_LIB_RUNTIME_KERNELS_SHUFFLES_H

#include "Kernels/Vector.h"

namespace tune::rt::TUNE_ISA {

/// Element i of the result is element `Order::source(i)` of `a` and then `b`.
template <typename Order, typename T, int... Index>
TUNE_INLINE T shuffle(T a, T b) {
  constexpr int count = sizeof(T) / sizeof(a[0]), have = sizeof...(Index);
  if constexpr (have == 0)
    return shuffle<Order, T, 0>(a, b);
  else if constexpr (have < count)
    return shuffle<Order, T, Index..., (Index + have)...>(a, b);
  else
    return __builtin_shufflevector(a, b, Order::source(Index)...);
}

/// Alternates the elements of one `Half` of each run of `Run` in both vectors.
template <int Count, int Run, int Half>
struct Zip {
  static constexpr int source(int i) {
    return i / Run * Run + Half * Run / 2 + i % Run / 2 + i % 2 * Count;
  }
};

/// Within each 16 bytes, where it takes one instruction on every CPU.
template <int Half, typename T>
TUNE_INLINE T zipLocally(T a, T b) {
  constexpr int size = sizeof(a[0]);
  return shuffle<Zip<vectorBytes / size, 16 / size, Half>>(a, b);
}

template <int Distance>
struct Swap {
  static constexpr int source(int i) { return i ^ Distance; }
};

/// Combines all lanes as a tree, and leaves the result in each.
template <int Distance = lanes / 2, typename T, typename Combine>
TUNE_INLINE T foldLanes(T values, const Combine &combine) {
  values = combine(values, shuffle<Swap<Distance>>(values, values));
  if constexpr (Distance > 1)
    return foldLanes<Distance / 2>(values, combine);
  return values;
}

template <typename T>
TUNE_INLINE auto sumOfLanes(T values) {
  return +foldLanes(values, [](T a, T b) { return a + b; })[0];
}

TUNE_INLINE Ints laneNumbers() {
  Ints numbers = {};
  TUNE_UNROLL
  for (int i = 0; i < lanes; ++i)
    numbers[i] = i;
  return numbers;
}

/// One `Half` of each square of 2 x `Size`, with its off-diagonal swapped.
template <int Size, int Half>
struct SwapCorners {
  static constexpr int source(int i) {
    return (i & Size ? lanes + i - Size : i) + Half * Size;
  }
};

template <int Size = 1>
TUNE_INLINE void transposeWords(Ints (&square)[lanes]) {
  TUNE_UNROLL
  for (int i = 0; i < lanes; ++i) {
    if ((i & Size) == 0) {
      Ints a = square[i], b = square[i + Size];
      square[i] = shuffle<SwapCorners<Size, 0>>(a, b);
      square[i + Size] = shuffle<SwapCorners<Size, 1>>(a, b);
    }
  }
  if constexpr (2 * Size < lanes)
    transposeWords<2 * Size>(square);
}

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_SHUFFLES_H
