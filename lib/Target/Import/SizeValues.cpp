//===- SizeValues.cpp - Tensors that hold sizes ---------------------------===//

#include "tune/Target/Import/SizeValues.h"

#include "tune/Dialect/Tune/Layout.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Evaluate.h"
#include "tune/Target/Import/Movement.h"

#include <bit>
#include <cmath>
#include <ranges>

namespace tune::importer {
namespace {

using Ratios = std::vector<Ratio>;
using MaybeRatio = std::optional<Ratio>;

constexpr int64_t mostElements = 64;
/// A float counts if it is a multiple of 1 over this.
constexpr int64_t finest = 1024;

Ratio reduce(const Dim &top, int64_t bottom) {
  const int64_t common = std::gcd(top.getFormula().getContent(), bottom);
  return {divideDown(top, common), bottom / common};
}

bool isKnown(const Ratio &ratio) { return ratio.bottom != 0; }

std::optional<Ratios> readRatios(const Value &value) {
  if (value.isComputed())
    return value.known.empty() ? std::nullopt : std::optional(value.known);
  Ratios ratios;
  if (!rt::isReal(value.type)) {
    for (int64_t element : toInts(value))
      ratios.push_back({element});
    return ratios;
  }
  for (double element : toReals(value)) {
    if (!(std::abs(element) < 0x1p24) || std::fmod(element * finest, 1) != 0)
      return std::nullopt;
    ratios.push_back(reduce(static_cast<int64_t>(element * finest), finest));
  }
  return ratios;
}

/// Whether a comparison with 0 may go by the traced value. For a size that is
/// read, the other outcome is as likely.
bool mayDecide(const Dim &difference, bool isEquality) {
  const Size formula = difference.getFormula();
  return !difference.isRead() || formula.isAtLeast(isEquality) ||
         (Size(0) - formula).isAtLeast(1);
}

/// Whether a float holds it without rounding, and no product with it overflows.
bool isExact(const Ratio &ratio) {
  return std::has_single_bit<uint64_t>(ratio.bottom) &&
         ratio.bottom <= finest && ratio.top.peek() > -(1 << 24) &&
         ratio.top.peek() < 1 << 24;
}

MaybeRatio foldBinary(BinaryKind kind, const Ratio &lhs, const Ratio &rhs,
                      bool isReal) {
  if (!isExact(lhs) || !isExact(rhs))
    return std::nullopt;
  const int64_t bottom = lhs.bottom * rhs.bottom;
  const Dim a = lhs.top * rhs.bottom, b = rhs.top * lhs.bottom;
  switch (kind) {
  case BinaryKind::Add:
    return reduce(a + b, bottom);
  case BinaryKind::Sub:
    return reduce(a - b, bottom);
  case BinaryKind::Mul:
    return reduce(lhs.top * rhs.top, bottom);
  case BinaryKind::Min:
    return reduce(minOf(a, b), bottom);
  case BinaryKind::Max:
    return reduce(maxOf(a, b), bottom);
  case BinaryKind::Div:
    if (b.peek() < 1 || (isReal && b.isOpen()))
      break;
    return isReal ? reduce(a, b) : Ratio{a / b};
  case BinaryKind::Mod:
  case BinaryKind::Fmod:
    if (b.peek() < 1 || b.isOpen() || (kind == BinaryKind::Fmod && a < 0))
      break;
    return reduce(a - divideDown(a, b) * b, bottom);
  case BinaryKind::Pow:
  case BinaryKind::Prelu:
  case BinaryKind::And:
  case BinaryKind::Or:
  case BinaryKind::Xor:
    break;
  }
  return std::nullopt;
}

MaybeRatio foldElement(const rt::Op &op, const Ratios &operands,
                       rt::ElementType from, rt::ElementType type) {
  const auto &[top, bottom] = operands[0];
  if (op.is(OpKind::Select) ? !isKnown(operands[0]) || !mayDecide(top, true)
                            : !std::ranges::all_of(operands, isKnown))
    return op.is(OpKind::Cast) && type == rt::ElementType::I64 &&
                   !isKnown(operands[0]) && !rt::isReal(from)
               ? MaybeRatio(operands[0])
               : std::nullopt;
  if (const auto *binary = op.getIf<op::Binary>())
    return foldBinary(binary->kind, operands[0], operands[1], rt::isReal(type));
  if (op.is(OpKind::Select))
    return operands[top != 0 ? 1 : 2];
  if (op.is(OpKind::Compare) && isExact(operands[0]) && isExact(operands[1])) {
    const Dim a = top * operands[1].bottom, b = operands[1].top * bottom;
    if (!mayDecide(op.is(CompareKind::LessEqual) ? b - a : a - b,
                   op.is(CompareKind::Equal, CompareKind::NotEqual)))
      return std::nullopt;
    return Ratio{op.is(CompareKind::Equal)      ? a == b
                 : op.is(CompareKind::NotEqual) ? a != b
                 : op.is(CompareKind::Less)     ? a < b
                                                : a <= b};
  }
  if (op.is(OpKind::Cast)) {
    using enum rt::ElementType;
    if (type == Bool)
      return mayDecide(top, true) ? MaybeRatio({top != 0}) : std::nullopt;
    if (rt::isReal(type)
            ? isExact(operands[0])
            : type == I64 || (type == I32 &&
                              top.peek() == static_cast<int32_t>(top.peek())))
      return rt::isReal(type) ? operands[0] : Ratio{top / bottom};
  }
  if (op.is(MathKind::Neg) || (op.is(MathKind::Abs) && mayDecide(top, false)))
    return Ratio{op.is(MathKind::Neg) || top < 0 ? -top : top, bottom};
  if (op.is(MathKind::Floor, MathKind::Ceil))
    return Ratio{
        divideDown(top + (op.is(MathKind::Ceil) ? bottom - 1 : 0), bottom)};
  return std::nullopt;
}

/// Runs the op on the elements' numbers.
std::optional<Ratios> foldMovement(const rt::Op &op, const Operands &operands,
                                   const std::vector<Ratios> &elements,
                                   const Value &result, FoldingBudget &budget) {
  Ratios pool;
  std::vector<Value> numbers;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (op.info().operandAt(index).role == OperandRole::Plain) {
      if (operand->isComputed())
        return std::nullopt;
      numbers.push_back(*operand);
      continue;
    }
    Ints own = countUp(operand->size());
    for (int64_t &number : own)
      number += std::ssize(pool);
    numbers.push_back(makeInts(rt::ElementType::I64, operand->shape, own));
    llvm::append_range(pool, elements[index]);
  }
  const Result<Value> moved = evaluate(
      {.op = op, .inputs = std::vector<rt::TensorId>(numbers.size())},
      operandsOf(numbers),
      rt::Tensor{.type = rt::ElementType::I64, .shape = result.shape.peek()},
      budget);
  if (!moved)
    return std::nullopt;
  Ratios picked;
  for (int64_t number : toInts(*moved))
    picked.push_back(pool[number]);
  return picked;
}

bool isSmall(const Value &value) {
  return std::ranges::none_of(value.shape, &Dim::isOpen) &&
         value.size() <= mostElements;
}

} // namespace

std::vector<Ratio> listElements(const Value &value) {
  Ratios ratios = readRatios(value).value_or(Ratios(value.size(), {-1, 0}));
  for (auto [index, ratio] : llvm::enumerate(ratios))
    if (!isKnown(ratio) && ratio.top.is(-1))
      ratio.top = value.id * rt::maxElements + static_cast<int64_t>(index);
  return ratios;
}

bool isReadFromData(const Value &value, const SizeTracer &tracer) {
  return value.isComputed() && !toSizes(value) &&
         (value.symbols.empty() ||
          std::ranges::any_of(value.symbols, [&](const std::string &symbol) {
            return tracer.isRead(Size::symbol(symbol));
          }));
}

std::optional<Shape> toSizes(const Value &value) {
  std::optional<Ratios> ratios = readRatios(value);
  Shape sizes;
  for (const Ratio &ratio : ratios.value_or(Ratios()))
    if (ratio.bottom == 1)
      sizes.push_back(ratio.top);
  return ratios && sizes.size() == ratios->size() ? std::optional(sizes)
                                                  : std::nullopt;
}

std::optional<Ratios> foldSizes(const rt::Op &op, const Operands &operands,
                                const Value &result, FoldingBudget &budget) {
  bool hasFormulas = false;
  rt::Op(op).forEachSizes(
      [&](const rt::Sizes &sizes) { hasFormulas |= !sizes.formulas.empty(); });
  if (hasFormulas || !isSmall(result) || op.activation())
    return std::nullopt;
  std::vector<Ratios> elements;
  for (const Value *operand : operands) {
    if (!operand || !isSmall(*operand) ||
        (!operand->isComputed() && !readRatios(*operand)))
      return std::nullopt;
    elements.push_back(listElements(*operand));
  }
  if (rt::isReal(result.type) &&
      std::ranges::none_of(elements | std::views::join, isKnown))
    return std::nullopt;
  if (op.is(OpFamily::Movement) && !op.is(OpKind::Pad))
    return foldMovement(op, operands, elements, result, budget);
  if (op.is(ReduceKind::Product, ReduceKind::Sum) && result.size() == 1) {
    const bool adds = op.is(ReduceKind::Sum);
    MaybeRatio total = Ratio{adds ? 0 : 1};
    for (const Ratio &element : elements[0])
      if (total)
        total = foldBinary(adds ? BinaryKind::Add : BinaryKind::Mul, *total,
                           element, false);
    return total ? std::optional(Ratios{*total}) : std::nullopt;
  }
  if (!op.is(OpFamily::Elementwise))
    return std::nullopt;
  Ratios folded;
  for (int64_t i = 0; i < result.size(); ++i) {
    Ratios given;
    for (const Ratios &own : elements) {
      if (own.size() != 1 && own.size() != result.size())
        return std::nullopt;
      given.push_back(own[i % own.size()]);
    }
    folded.push_back(foldElement(op, given, operands[0]->type, result.type)
                         .value_or(Ratio{-1, 0}));
  }
  return folded;
}

Result<Value> buildCount(GraphBuilder &builder, const Dim &count) {
  TUNE_TRY(checkFoldedShape({count}));
  if (!count.isOpen())
    return makeInts(rt::ElementType::I64, {count}, countUp(count));
  Composer c(builder);
  const Value one = makeScalar(rt::ElementType::I64, 1);
  return c.sub(c.apply(op::CumSum{0}, {buildExpand(builder, one, {count})}),
               one);
}

std::optional<Result<Value>> buildOpenRange(GraphBuilder &builder,
                                            const Value &start,
                                            const Value &limit,
                                            const Value &step) {
  Shape given;
  for (const Value *value : {&start, &limit, &step}) {
    std::optional<Shape> sizes =
        isSmall(*value) ? toSizes(*value) : std::nullopt;
    if (!sizes || sizes->size() != 1 || !isExact({sizes->front()}))
      return std::nullopt;
    given.push_back(sizes->front());
  }
  if (std::ranges::none_of(given, &Dim::isOpen) || given[2] == 0)
    return std::nullopt;
  Composer c(builder);
  Term range = buildCount(builder, countSteps(given[0], given[1], given[2]));
  if (!given[2].is(1))
    range = c.mul(range, c.size(given[2]));
  return c.cast(given[0].is(0) ? range : c.add(range, c.size(given[0])),
                start.type);
}

Result<Value> buildDiagonalTest(GraphBuilder &builder, Comparison kind,
                                const Dim &rows, const Dim &columns,
                                const Dim &diagonal) {
  TUNE_TRY(checkFoldedShape({rows, columns}));
  Composer c(builder);
  const Dim shift =
      diagonal.isOpen()
          ? diagonal
          : Dim(std::clamp(diagonal.peek(), -rt::maxElements, rt::maxElements));
  TUNE_ASSIGN(row, c.reshape(c.add(buildCount(builder, rows), c.size(shift)),
                             {rows, 1}));
  TUNE_ASSIGN(column, buildCount(builder, columns));
  return buildCompare(builder, kind, row, column);
}

} // namespace tune::importer
