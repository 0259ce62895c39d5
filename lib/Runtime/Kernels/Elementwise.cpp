//===- Elementwise.cpp - Unary and binary ops, and conversions ------------===//
//
// Register tile: four vectors of one row, which narrow to one vector of bytes.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {
namespace {

using Kind = ElementwiseArgs::Kind;

template <bool ReadsFloat, bool Partial, int Vectors>
TUNE_INLINE void loadOperand(Floats (&to)[Vectors],
                             const ElementwiseOperand &operand, int64_t row,
                             int64_t column, int64_t count) {
  constexpr int elementBytes = ReadsFloat ? 4 : 1;
  const char *from = operand.data + row * operand.rowStride * elementBytes;
  if (operand.isSplat) {
    float value = ReadsFloat ? load<float>(from)
                             : load<uint8_t>(from) - operand.zeroPoint;
    TUNE_UNROLL
    for (Floats &vector : to)
      vector = splat(value);
    return;
  }
  TUNE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const char *at = from + (column + v * lanes) * elementBytes;
    to[v] = ReadsFloat
                ? loadFloats<Partial>(at, count)
                : toFloats(loadBytes<Partial>(at, count) - operand.zeroPoint);
  }
}

template <Kind K, bool ReadsFloat, bool Partial, int Vectors>
TUNE_INLINE void computeTile(const ElementwiseArgs &args, int64_t row,
                             int64_t column) {
  int64_t count = args.columns - column;
  Floats a[Vectors], b[Vectors] = {}, tile[1][Vectors];
  loadOperand<ReadsFloat, Partial>(a, args.a, row, column, count);
  if constexpr (K != Kind::Scale)
    loadOperand<ReadsFloat, Partial>(b, args.b, row, column, count);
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
  storeTile<Partial, false>(tile, args.stage, args.output,
                            row * args.outputStride + column, 0, count);
}

template <Kind K, bool ReadsFloat>
void computeRows(const ElementwiseArgs &shared) {
  // A copy cannot be changed by the stores, and so stays in registers.
  const ElementwiseArgs args = shared;
  for (int64_t row = 0; row < args.rows; ++row) {
    int64_t column = 0;
    for (; column + 4 * lanes <= args.columns; column += 4 * lanes)
      computeTile<K, ReadsFloat, false, 4>(args, row, column);
    for (; column + lanes <= args.columns; column += lanes)
      computeTile<K, ReadsFloat, false, 1>(args, row, column);
    if (column < args.columns)
      computeTile<K, ReadsFloat, true, 1>(args, row, column);
  }
}

void elementwise(const ElementwiseArgs &args) {
  withConstant<Kind::Divide + 1>(args.kind + 1, [&](auto number) {
    constexpr auto kind = static_cast<Kind>(decltype(number)::value - 1);
    (args.readsFloat ? computeRows<kind, true>
                     : computeRows<kind, false>)(args);
  });
}

} // namespace

void addElementwise(KernelTable &table) { table.elementwise = elementwise; }

} // namespace tune::rt::TUNE_ISA
