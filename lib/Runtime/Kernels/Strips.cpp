//===- Strips.cpp - Depthwise conv, one strip of columns at a time --------===//
//
// A row is one run of elements, in which a tap is a fixed distance away
// whatever the channel. So every lane works, at any number of channels. A strip
// is a few vectors of that run, and is walked from top to bottom.
//
// Register tile: the strip's sums for each output row that the current input
// row reaches. Taps are interleaved into words once, and meet the weights of
// all those rows. Interleaving leaves the elements in stripPosition() order.
//
// Packed layout: for each pattern of channels that a strip can have, vectors of
// bias, of multipliers, and of [tap row][tap word] weights.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"
#include "Kernels/Shuffles.h"

namespace tune::rt::TUNE_ISA {
namespace {

template <typename Dot>
constexpr int stripVectors = Dot::depth > 1 ? Dot::depth : 2;

/// Undoes the interleaving, on a vector of narrowed bytes.
template <int Vectors>
struct NaturalOrder {
  static constexpr int source(int group) {
    return group >= Vectors * lanes / 4
               ? group
               : stripPosition(4 * group, lanes, Vectors) / 4;
  }
};

template <typename Dot, int Taps, int Stride>
class Strip {
public:
  static constexpr int vectors = stripVectors<Dot>;
  static constexpr int words = (Taps + Dot::depth - 1) / Dot::depth;

  TUNE_INLINE Strip(const StripArgs &args, const StripPlace &place)
      : args(args), pattern(args.patterns + place.pattern),
        factors(place.factors) {
    TUNE_UNROLL
    for (int i = 0; i < Taps; ++i) {
      bool isInside = place.taps[i] != StripPlace::inPadding;
      strides[i] = isInside ? args.inputStride : 0;
      sources[i] = reinterpret_cast<uintptr_t>(
                       isInside ? args.input + place.taps[i] : args.padding) -
                   args.rowsAbove * strides[i];
    }
    if constexpr (holdsWeights) {
      TUNE_UNROLL
      for (int i = 0; i < heldVectors; ++i)
        held[i] = load<Ints>(pattern + (2 * vectors + i) * vectorBytes);
    }
  }

  TUNE_INLINE void run(char *to) {
    // The steps that touch neither padded rows nor missing outputs.
    int64_t begin =
        max<int64_t>(live - 1, (args.rowsAbove + Stride - 1) / Stride);
    int64_t end = min(args.rows, (args.rowsAbove + args.inputRows) / Stride);
    TUNE_NO_UNROLL
    for (int64_t step = 0; step < args.rows + live - 1; ++step) {
      ageSums<live - 1>();
      if (__builtin_expect(step >= begin && step < end, 1))
        addRows<false>(step);
      else
        addRows<true>(step);
      if (step >= live - 1) {
        finishOldest(to);
        to += args.outputStride;
      }
    }
  }

private:
  using Sums = typename Dot::Sums;
  /// The output rows that one input row reaches, at most.
  static constexpr int live = (Taps + Stride - 1) / Stride;
  static constexpr bool holdsWeights =
      (Taps * words + live + 1) * vectors + 3 <= registers;
  static constexpr int heldVectors = holdsWeights ? Taps * words * vectors : 1;

  /// As a loop, this would become a memmove, and keep the sums in memory.
  template <int Age>
  TUNE_INLINE void ageSums() {
    TUNE_UNROLL
    for (int v = 0; v < vectors; ++v) {
      if constexpr (Age > 0)
        sums[Age][v] = sums[Age - 1][v];
      else
        sums[0][v] = load<Sums>(pattern + v * vectorBytes);
    }
    if constexpr (Age > 0)
      ageSums<Age - 1>();
  }

  /// The last tap fills the rest of its word, where the weights are 0.
  TUNE_INLINE void interleave(Ints (&to)[vectors], bool isPadding,
                              int word) const {
    auto at = [&](int i) {
      int tap = min(word * Dot::depth + i, Taps - 1);
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      return isPadding ? args.padding : reinterpret_cast<char *>(sources[tap]);
    };
    if constexpr (Dot::depth == 1) {
      TUNE_UNROLL
      for (int v = 0; v < vectors; ++v)
        to[v] = load<Ints>(at(0) + v * vectorBytes);
    } else if constexpr (Dot::depth == 2) {
      using HalfBytes = uint8_t __attribute__((vector_size(vectorBytes / 2)));
      zip(to, __builtin_convertvector(load<HalfBytes>(at(0)), Shorts),
          __builtin_convertvector(load<HalfBytes>(at(1)), Shorts));
    } else {
      Bytes a = load<Bytes>(at(0)), b = load<Bytes>(at(1));
      Bytes c = load<Bytes>(at(2)), d = load<Bytes>(at(3));
      zip(to, bitCast<Shorts>(zipLocally<0>(a, b)),
          bitCast<Shorts>(zipLocally<0>(c, d)));
      zip(to + 2, bitCast<Shorts>(zipLocally<1>(a, b)),
          bitCast<Shorts>(zipLocally<1>(c, d)));
    }
  }

  TUNE_INLINE static void zip(Ints *to, Shorts a, Shorts b) {
    to[0] = bitCast<Ints>(zipLocally<0>(a, b));
    to[1] = bitCast<Ints>(zipLocally<1>(a, b));
  }

  TUNE_INLINE Ints weightsAt(int index) const {
    if constexpr (holdsWeights)
      return held[index];
    return load<Ints>(pattern + (2 * vectors + index) * vectorBytes);
  }

  /// At the top and bottom, some of the sums belong to no output row.
  template <bool AtEdge>
  TUNE_INLINE void addRows(int64_t step) {
    TUNE_UNROLL
    for (int phase = 0; phase < Stride; ++phase) {
      int64_t row = step * Stride + phase - args.rowsAbove;
      bool isPadding = AtEdge && static_cast<uint64_t>(row) >= args.inputRows;
      TUNE_UNROLL
      for (int word = 0; word < words; ++word) {
        Ints taps[vectors];
        interleave(taps, isPadding, word);
        TUNE_UNROLL
        for (int age = 0; age < live; ++age) {
          int tapRow = age * Stride + phase;
          if (tapRow >= Taps ||
              (AtEdge && static_cast<uint64_t>(step - age) >= args.rows))
            continue;
          TUNE_UNROLL
          for (int v = 0; v < vectors; ++v)
            Dot::add(sums[age][v], taps[v],
                     weightsAt((tapRow * words + word) * vectors + v));
        }
      }
      TUNE_UNROLL
      for (int i = 0; i < Taps; ++i)
        sources[i] += strides[i];
    }
  }

  TUNE_INLINE void finishOldest(char *to) const {
    Floats tile[1][vectors];
    TUNE_UNROLL
    for (int v = 0; v < vectors; ++v) {
      if constexpr (isFloat<Sums>)
        tile[0][v] = sums[live - 1][v];
      else
        tile[0][v] = toFloats(sums[live - 1][v]) *
                     load<Floats>(pattern + (vectors + v) * vectorBytes);
    }
    if constexpr (isFloat<Sums>) {
      storeTile<false>(tile, args.stage, to, 0, 0, 0, factors);
    } else {
      applyCurve(tile, args.stage);
      if (factors)
        applyFactors(tile, args.stage.innerLow, args.stage.innerHigh, factors,
                     0);
      auto groups = bitCast<Ints>(Narrower(args.stage)(tile[0]));
      groups = shuffle<NaturalOrder<vectors>>(groups, groups);
      __builtin_memcpy(to, &groups, vectors * lanes);
    }
  }

  const StripArgs &args;
  const char *pattern;
  const float *factors;
  /// Where each tap is in the current row; integers, since that row may lie
  /// outside the input. A tap in the padding has a stride of 0.
  uintptr_t sources[Taps];
  int64_t strides[Taps];
  Ints held[heldVectors];
  /// By the number of steps since their first input row.
  Sums sums[live][vectors] = {};
};

template <typename Dot, int Taps, int Stride>
TUNE_NOINLINE void walkStrips(const StripArgs &shared) {
  const StripArgs args = shared;
  for (int64_t i = 0; i < args.placeCount; ++i)
    Strip<Dot, Taps, Stride>(args, args.places[i])
        .run(args.output + args.places[i].output);
}

template <typename Dot>
void strips(const StripArgs &args) {
  if (args.taps == 3)
    (args.stride == 1 ? walkStrips<Dot, 3, 1> : walkStrips<Dot, 3, 2>)(args);
  else
    (args.stride == 1 ? walkStrips<Dot, 5, 1> : walkStrips<Dot, 5, 2>)(args);
}

template <typename Dot>
void addStripsFor(DotKernels &kernels) {
  if constexpr (hasKernels<Dot>) {
    kernels.stripVectors = stripVectors<Dot>;
    kernels.strips = strips<Dot>;
  }
}

template <typename Fastest>
void addIntegerStrips(KernelTable &table) {
  if constexpr (__is_same(Fastest, void))
    addStripsFor<ShortDot>(table.shorts);
  else
    addStripsFor<Fastest>(table.bytes);
}

} // namespace

void addStrips(KernelTable &table) {
  addStripsFor<FloatDot>(table.floats);
  addIntegerStrips<ByteDot>(table);
}

} // namespace tune::rt::TUNE_ISA
