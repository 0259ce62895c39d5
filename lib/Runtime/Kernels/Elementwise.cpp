//===- Elementwise.cpp - Unary and binary ops, and conversions ------------===//
//
// Register tile: four vectors of one row, which narrow to one vector of bytes.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"
#include "Kernels/Shuffles.h"

namespace tune::rt::TUNE_ISA {
namespace {

using Kind = ElementwiseArgs::Kind;

template <Element Reads, bool Partial, int Vectors>
TUNE_INLINE void loadOperand(Floats (&to)[Vectors],
                             const ElementwiseOperand &operand, int64_t row,
                             int64_t column, int64_t count) {
  const char *from = operand.data + row * operand.rowStride * bytesOf(Reads);
  if (operand.isSplat) {
    float value = Reads == Element::F32   ? load<float>(from)
                  : Reads == Element::I16 ? load<int16_t>(from)
                  : Reads == Element::I8
                      ? load<int8_t>(from) - operand.zeroPoint
                      : load<uint8_t>(from) - operand.zeroPoint;
    TUNE_UNROLL
    for (Floats &vector : to)
      vector = splat(value);
    return;
  }
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    int64_t at = column + v * lanes;
    to[v] = Reads == Element::F32
                ? loadFloats<Partial>(from + at * 4, count)
                : toFloats(loadIntegers<Reads, Partial>(from, at, count) -
                           operand.zeroPoint);
  }
}

template <Kind K, Element Reads, bool Partial, int Vectors>
TUNE_INLINE void computeTile(const ElementwiseArgs &args, int64_t row,
                             int64_t column, Ints &sawNan) {
  int64_t count = args.columns - column;
  Floats a[Vectors], b[Vectors] = {}, tile[1][Vectors];
  loadOperand<Reads, Partial>(a, args.a, row, column, count);
  if constexpr (K != Kind::Scale)
    loadOperand<Reads, Partial>(b, args.b, row, column, count);
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    Floats x = a[v] * args.a.multiplier, y = b[v] * args.b.multiplier;
    Floats product = a[v] * b[v] * args.productMultiplier;
    if constexpr (K == Kind::Scale)
      tile[0][v] = x;
    else if constexpr (K == Kind::Add)
      tile[0][v] = x + y;
    else if constexpr (K == Kind::Min || K == Kind::Max)
      tile[0][v] = isNan(x) ? x : K == Kind::Min ? min(x, y) : max(x, y);
    else if constexpr (K == Kind::Multiply)
      tile[0][v] = product;
    else if constexpr (K == Kind::PRelu)
      tile[0][v] = a[v] < 0.0F ? product : x;
    else
      tile[0][v] = a[v] / b[v];
  }
  // This is hidden by the wait for the divisions.
  if constexpr (K == Kind::Divide && Reads == Element::F32) {
    TUNE_UNROLL
    for (const Floats &values : a)
      sawNan |= isNan(values);
  }
  int64_t index = row * args.outputStride + column;
  // Conversions are of these kinds, and the last step of attention of the next.
  if constexpr (K == Kind::Scale || K == Kind::Divide)
    storeTile<Partial, Element::U8, Element::I16, Element::I8>(
        tile, args.stage, args.output, index, 0, count);
  else if constexpr (K == Kind::Multiply && Reads == Element::F32)
    storeTile<Partial, Element::U8>(tile, args.stage, args.output, index, 0,
                                    count);
  else
    storeTile<Partial, Reads>(tile, args.stage, args.output, index, 0, count);
}

template <Kind K, Element Reads>
TUNE_NOINLINE bool computeRows(const ElementwiseArgs &shared) {
  // A copy cannot be changed by the stores, and so stays in registers.
  const ElementwiseArgs args = shared;
  Ints sawNan = {};
  for (int64_t row = 0; row < args.rows; ++row) {
    int64_t column = 0;
    // These are too rare to earn the code of a wide tile.
    if constexpr (K != Kind::Min && K != Kind::Max && !isPortable)
      for (; column + 4 * lanes <= args.columns; column += 4 * lanes)
        computeTile<K, Reads, false, 4>(args, row, column, sawNan);
    if (args.columns < lanes) {
      computeTile<K, Reads, true, 1>(args, row, 0, sawNan);
      continue;
    }
    // The last vector may overlap the one before it.
    for (; column < args.columns; column += lanes)
      computeTile<K, Reads, false, 1>(
          args, row, min<int64_t>(column, args.columns - lanes), sawNan);
  }
  return sumOfLanes(sawNan) != 0;
}

bool elementwise(const ElementwiseArgs &args) {
  bool sawNan = false;
  withConstant<Kind::Divide + 1>(args.kind + 1, [&](auto number) {
    constexpr auto kind = static_cast<Kind>(decltype(number)::value - 1);
    // Only floats are divided.
    constexpr Kind onIntegers = kind == Kind::Divide ? Kind::Scale : kind;
    if (args.reads == Element::F32)
      sawNan = computeRows<kind, Element::F32>(args);
    else if (args.reads == Element::U8)
      computeRows<onIntegers, Element::U8>(args);
    else if (args.reads == Element::I16)
      computeRows<onIntegers, Element::I16>(args);
    else
      computeRows<Kind::Scale, Element::I8>(args);
  });
  return sawNan;
}

} // namespace

void addElementwise(KernelTable &table) { table.elementwise = elementwise; }

} // namespace tune::rt::TUNE_ISA
