//===- Finish.h - From a register tile to the result ------------*- C++ -*-===//
//
// Each choice is made once for a whole tile, outside the unrolled loops. A tile
// that is `Partial` has `count` elements in a row, and its last vector ends
// with them.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_FINISH_H
#define TUNE_LIB_RUNTIME_KERNELS_FINISH_H

#include "Primitives.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared here
#define TUNE_FOR_TILE(row, vector)                                             \
  TUNE_UNROLL for (int row = 0; row < Rows; ++row)                             \
      TUNE_UNROLL for (int vector = 0; vector < Vectors; ++vector)
// NOLINTEND(bugprone-macro-parentheses)

namespace tune::rt::TUNE_ISA {

constexpr bool isPortable = lanes == 4 && registers < 32;

template <typename Sums>
constexpr bool isFloat = __is_same(Sums, Floats);

template <bool Partial>
TUNE_INLINE Floats loadFloats(const char *from, int64_t count) {
  return Partial ? loadPart<Floats>(from, count * 4) : load<Floats>(from);
}

template <bool Partial>
TUNE_INLINE Ints loadBytes(const char *from, int64_t count) {
  return widenLanes(Partial ? loadPart<LaneBytes>(from, count)
                            : load<LaneBytes>(from));
}

template <bool Partial>
TUNE_INLINE Ints loadShorts(const char *from, int64_t count) {
  return __builtin_convertvector(Partial ? loadPart<LaneShorts>(from, count * 2)
                                         : load<LaneShorts>(from),
                                 Ints);
}

constexpr int bytesOf(Element type) {
  return type == Element::F32 ? 4 : type == Element::I16 ? 2 : 1;
}

/// The integers from element `index` on.
template <Element Type, bool Partial>
TUNE_INLINE Ints loadIntegers(const char *from, int64_t index, int64_t count) {
  if constexpr (Type == Element::I16)
    return loadShorts<Partial>(from + index * 2, count);
  Ints bytes = loadBytes<Partial>(from + index, count);
  return Type == Element::I8 ? (bytes ^ 128) - 128 : bytes;
}

/// The curves that are too long, or too seldom met, to repeat in every tile.
void applyRareCurve(const OutputStage &stage, Floats *values, int count);

template <int Rows, int Vectors>
TUNE_INLINE void applyHardSwish(Floats (&tile)[Rows][Vectors],
                                const OutputStage &stage) {
  // With the limit of 1 outside, LLVM would compare and blend the product.
  TUNE_FOR_TILE(r, v)
  tile[r][v] *=
      max(splat(0.0F), min(splat(1.0F), tile[r][v] * stage.slope + 0.5F));
}

template <int Rows, int Vectors>
TUNE_INLINE void applyCurve(Floats (&tile)[Rows][Vectors],
                            const OutputStage &stage) {
  if (__builtin_expect(stage.curve == OutputStage::Straight, 1))
    return;
  if (stage.curve == OutputStage::HardSwish) {
    applyHardSwish(tile, stage);
  } else {
    Floats spilled[Rows * Vectors];
    TUNE_FOR_TILE(r, v) spilled[r * Vectors + v] = tile[r][v];
    // A copy, or the caller would have to keep all its arguments in memory.
    applyRareCurve(OutputStage(stage), spilled, Rows * Vectors);
    TUNE_FOR_TILE(r, v) tile[r][v] = spilled[r * Vectors + v];
  }
}

/// The activation's limits, and then the output factors of the tile's channels,
/// if there are any.
template <int Rows, int Vectors>
TUNE_INLINE void applyFactors(Floats (&tile)[Rows][Vectors], float least,
                              float most, const float *factors,
                              int64_t channel) {
  const Floats low = splat(least), high = splat(most);
  TUNE_FOR_TILE(r, v) tile[r][v] = min(high, max(low, tile[r][v]));
  if (!factors)
    return;
  TUNE_FOR_TILE(r, v) tile[r][v] *= load<Floats>(factors + channel + v * lanes);
}

/// What follows the curve for an f32 result, which has no limits after its
/// factors. Rows are `stride` bytes apart.
template <bool Partial, int Rows, int Vectors>
TUNE_INLINE void storeAsFloats(Floats (&tile)[Rows][Vectors],
                               const OutputStage &stage, char *to,
                               int64_t stride, int64_t count,
                               const float *factors, int64_t channel) {
  applyFactors(tile, factors ? stage.innerLow : stage.low,
               factors ? stage.innerHigh : stage.high, factors, channel);
  TUNE_FOR_TILE(r, v) {
    if (Partial && v == Vectors - 1)
      storePart(to + r * stride + v * vectorBytes, tile[r][v],
                (count - v * lanes) * 4);
    else
      store(to + r * stride + v * vectorBytes, tile[r][v]);
  }
}

/// Narrows as many rows at once as fit one vector.
template <bool Partial, int Rows, int Vectors>
TUNE_INLINE void storeAsBytes(const Floats (&tile)[Rows][Vectors],
                              const OutputStage &stage, char *to,
                              int64_t stride, int64_t count) {
  constexpr int together = Partial || Vectors * Rows < 4 ? 1 : 4 / Vectors;
  const Narrower narrow(stage);
  TUNE_UNROLL
  for (int first = 0; first < Rows; first += together) {
    Floats values[together * Vectors];
    TUNE_UNROLL
    for (int i = 0; i < together * Vectors; ++i)
      values[i] = tile[min(first + i / Vectors, Rows - 1)][i % Vectors];
    Bytes bytes = narrow(values);
    if constexpr (Partial && Vectors == 1) {
      storePart(to + first * stride, load<LaneBytes>(&bytes), count);
    } else if constexpr (Partial && Vectors == 2) {
      storePart(to + first * stride, load<LaneShorts>(&bytes), count);
    } else if constexpr (Partial) {
      storePart(to + first * stride, bytes, count);
    } else {
      TUNE_UNROLL
      for (int r = 0; r < together; ++r)
        if (first + r < Rows)
          __builtin_memcpy(to + (first + r) * stride,
                           reinterpret_cast<char *>(&bytes) +
                               r * Vectors * lanes,
                           Vectors * lanes);
    }
  }
}

/// `Narrow` has one element for each lane.
template <typename Narrow, bool Partial, int Rows, int Vectors>
TUNE_INLINE void storeAsSigned(const Floats (&tile)[Rows][Vectors],
                               const OutputStage &stage, char *output,
                               int64_t index, int64_t stride, int64_t count) {
  constexpr int bytes = sizeof(Narrow) / lanes;
  Floats low = splat(stage.low), high = splat(stage.high);
  // The sum's last bits are the integer, since they are worth 1.
  Floats shift = splat(12582912.0F);
  int32_t zeroPoint = stage.zeroPoint;
  TUNE_FOR_TILE(r, v) {
    char *to = output + (index + r * stride + v * lanes) * bytes;
    Narrow values = __builtin_convertvector(
        bitCast<Ints>(min(max(tile[r][v], low), high) + shift) + zeroPoint,
        Narrow);
    if (Partial && v == Vectors - 1)
      storePart(to, values, (count - v * lanes) * bytes);
    else
      store(to, values);
  }
}

/// The output stage, where that writes f32 or one of `Types`. The tile goes to
/// element `index` of `output`, with `stride` elements between its rows.
template <bool Partial, Element... Types, int Rows, int Vectors>
TUNE_INLINE void
storeTile(Floats (&tile)[Rows][Vectors], const OutputStage &stage, char *output,
          int64_t index, int64_t stride, int64_t count,
          const float *factors = nullptr, int64_t channel = 0) {
  applyCurve(tile, stage);
  if (((Types == Element::F32) && ...) || stage.writes == Element::F32)
    return storeAsFloats<Partial>(tile, stage, output + index * 4, stride * 4,
                                  count, factors, channel);
  if (factors)
    applyFactors(tile, stage.innerLow, stage.innerHigh, factors, channel);
  if constexpr (((Types == Element::U8) || ...))
    if (__builtin_expect(stage.writes == Element::U8, 1))
      return storeAsBytes<Partial>(tile, stage, output + index, stride, count);
  if constexpr (((Types == Element::I16) || ...))
    if (stage.writes == Element::I16)
      return storeAsSigned<LaneShorts, Partial>(tile, stage, output, index,
                                                stride, count);
  if constexpr (((Types == Element::I8) || ...))
    if (stage.writes == Element::I8)
      return storeAsSigned<LaneBytes, Partial>(tile, stage, output, index,
                                               stride, count);
}

template <typename Sums, int Rows, int Vectors>
TUNE_INLINE void startAtBias(Sums (&sums)[Rows][Vectors],
                             const Epilogue &epilogue, int64_t channel) {
  TUNE_FOR_TILE(r, v)
  sums[r][v] = load<Sums>(epilogue.bias + (channel + v * lanes) * wordBytes);
}

/// The activations that give sums of a type, unless they are wide.
template <typename Sums>
constexpr Element elementFor = isFloat<Sums> ? Element::F32 : Element::U8;

template <Element Type, bool Partial>
TUNE_INLINE Floats loadResidual(const Epilogue &epilogue, int64_t index,
                                int64_t count) {
  if constexpr (Type == Element::F32)
    return loadFloats<Partial>(epilogue.residual + index * 4, count);
  return toFloats(loadIntegers<Type, Partial>(epilogue.residual, index, count) -
                  epilogue.residualZeroPoint) *
         epilogue.residualMultiplier;
}

template <bool Partial, Element Type, int Rows, int Vectors>
TUNE_INLINE void addResidual(Floats (&tile)[Rows][Vectors],
                             const Epilogue &epilogue, int64_t index,
                             int64_t count) {
  if (!epilogue.residual)
    return;
  TUNE_FOR_TILE(r, v) {
    int64_t at = index + r * epilogue.channels + v * lanes;
    tile[r][v] +=
        Partial && v == Vectors - 1
            ? loadResidual<Type, Partial>(epilogue, at, count - v * lanes)
            : loadResidual<Type, false>(epilogue, at, lanes);
  }
}

/// Finishes `Rows` consecutive pixels of a layer with activations of `Type`.
/// Wide sums come rounded to f32. Only if `MayScale` can rows have scales.
template <bool Partial, Element Type, bool MayScale = false, typename Sums,
          int Rows, int Vectors>
TUNE_INLINE void finishTile(const Sums (&sums)[Rows][Vectors],
                            const Epilogue &epilogue, int64_t pixel,
                            int64_t channel, int64_t count = lanes) {
  int64_t stride = epilogue.channels, index = pixel * stride + channel;
  Floats tile[Rows][Vectors];
  TUNE_FOR_TILE(r, v) {
    if constexpr (isFloat<Sums>)
      tile[r][v] = sums[r][v];
    else
      tile[r][v] = toFloats(sums[r][v]);
    if constexpr (Type != Element::F32)
      tile[r][v] *= load<Floats>(epilogue.multipliers + channel + v * lanes);
  }
  if (MayScale && epilogue.rowScales) {
    TUNE_FOR_TILE(r, v)
    tile[r][v] = tile[r][v] * epilogue.rowScales[pixel + r] +
                 load<Floats>(epilogue.floatBias + channel + v * lanes);
    addResidual<Partial, Element::F32>(tile, epilogue, index, count);
  } else {
    addResidual<Partial, Type>(tile, epilogue, index, count);
  }
  storeTile<Partial, Type>(tile, epilogue.stage, epilogue.output, index, stride,
                           count, epilogue.factors, channel);
}

/// Finishes sums in memory, a pixel at a time. With 16 lanes, many layers have
/// a partial vector, so this is no rare case.
template <typename Sums, Element Type, bool MayScale, int Vectors>
TUNE_NOINLINE void finishRagged(const Sums *sums, int64_t pixels,
                                const Epilogue &shared, int64_t pixel,
                                int64_t channel, int64_t channels) {
  // A copy cannot be changed by the stores, and so stays in registers.
  const Epilogue epilogue = shared;
  TUNE_NO_UNROLL
  for (int64_t row = 0; row < pixels; ++row) {
    Sums line[1][Vectors];
    TUNE_UNROLL
    for (int v = 0; v < Vectors; ++v)
      line[0][v] = sums[row * Vectors + v];
    if (channels >= Vectors * lanes)
      finishTile<false, Type, MayScale>(line, epilogue, pixel + row, channel);
    else
      finishTile<true, Type, MayScale>(line, epilogue, pixel + row, channel,
                                       channels);
  }
}

/// Finishes the first `pixels` rows and `channels` channels of a tile. These
/// reach into its last vector. Only a tile that `IsUsual` earns code of its
/// own, and none of the portable kernels, which are kept small.
template <bool IsUsual, typename Sums, Element Type = elementFor<Sums>,
          bool MayScale = false, int Rows, int Vectors>
TUNE_INLINE void finish(const Sums (&sums)[Rows][Vectors],
                        const Epilogue &epilogue, int64_t pixel,
                        int64_t channel, int64_t channels,
                        int64_t pixels = Rows) {
  if constexpr (IsUsual && !isPortable)
    if (__builtin_expect(channels >= Vectors * lanes && pixels >= Rows, 1))
      return finishTile<false, Type, MayScale>(sums, epilogue, pixel, channel);
  // A copy, since taking the tile's address would keep it out of registers.
  Sums spilled[Rows * Vectors];
  TUNE_FOR_TILE(r, v) spilled[r * Vectors + v] = sums[r][v];
  finishRagged<Sums, Type, MayScale, Vectors>(
      spilled, min<int64_t>(pixels, Rows), epilogue, pixel, channel, channels);
}

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_FINISH_H
