//===- Bitwise.cpp - Ops on the bits of integers --------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Indexing.h"

namespace tune::importer {
namespace {

using enum rt::ElementType;

Status expectIntegers(const Value &value) {
  if (rt::isReal(value.type) || value.type == Bool)
    return makeError("'", value.name, "' has type ", rt::toString(value.type),
                     ", expected integers");
  return {};
}

OpHandler bitwiseOp(BinaryKind kind) {
  return {2,
          [=](Node &node, GraphBuilder &builder) -> Term {
            TUNE_TRY(expectIntegers(node.input(0)));
            return Composer(builder).binary(kind, node.input(0), node.input(1));
          },
          18};
}

Term importBitwiseNot(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_TRY(expectIntegers(input));
  return Composer(builder).binary(BinaryKind::Xor, input,
                                  makeInts(input.type, {}, {-1}));
}

/// A product with a power of two, or a floored quotient, in 64 bits. A negative
/// amount shifts all bits out.
Term importBitShift(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_TRY(expectIntegers(input));
  TUNE_TRY(checkSameType(input, node.input(1)));
  const std::string direction =
      node.attribute<std::string>("direction").value_or("");
  if (direction != "LEFT" && direction != "RIGHT")
    return makeError("'direction' is '", direction,
                     "', expected LEFT or RIGHT");

  Composer c(builder);
  constexpr int64_t bits = 64;
  Ints powers(bits + 1, 0);
  for (int64_t i = 0; i < bits; ++i)
    powers[i] = static_cast<int64_t>(uint64_t{1} << i);
  const Term wide = c.cast(input, I64), given = c.cast(node.input(1), I64);
  const Term amounts = c.select(c.less(given, c.size(0)), c.size(bits), given);
  auto powersUpTo = [&](int64_t most) -> Term {
    TUNE_ASSIGN(exponents, c.binary(BinaryKind::Min, amounts, c.size(most)));
    return buildGather(builder, makeInts(I64, {bits + 1}, powers), exponents,
                       0);
  };
  if (direction == "LEFT")
    return c.cast(c.mul(wide, powersUpTo(bits)), input.type);
  // Larger powers are not positive, and would leave only the sign.
  const Term divisors = powersUpTo(bits - 2);
  const Term quotients =
      c.div(c.sub(wide, c.binary(BinaryKind::Mod, wide, divisors)), divisors);
  const Term signs = c.select(c.less(wide, c.size(0)), c.size(-1), c.size(0));
  return c.cast(c.select(c.less(amounts, c.size(bits - 1)), quotients, signs),
                input.type);
}

} // namespace

void addBitwiseOps(OpTable &table) {
  table["BitShift"] = {2, importBitShift, 11};
  table["BitwiseAnd"] = bitwiseOp(BinaryKind::And);
  table["BitwiseNot"] = {1, importBitwiseNot, 18};
  table["BitwiseOr"] = bitwiseOp(BinaryKind::Or);
  table["BitwiseXor"] = bitwiseOp(BinaryKind::Xor);
}

} // namespace tune::importer
