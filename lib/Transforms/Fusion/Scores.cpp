//===- Scores.cpp - What attention does before its second product ---------===//

#include "Scores.h"

#include "Algebra.h"
#include "View.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// Adding this, or less, to a score under 1e22 gives the same f32 as replacing
/// the score, so even a row that is wholly masked keeps its result.
constexpr float absorbing = -1e30F;

/// A fill of this, or less, has no weight beside any real score.
constexpr float negligible = -1e9F;

constexpr size_t maxSteps = 6;

/// Goes back through reshapes of the leading axes.
Value skipRegrouping(Value value) {
  while (auto reshape = getAbsorbable<ReshapeOp>(value)) {
    SizeList before = getShape(reshape.getInput()), after = getShape(value);
    if (ArrayRef<Size>(before).take_back(2) !=
        ArrayRef<Size>(after).take_back(2))
      break;
    value = reshape.getInput();
  }
  return value;
}

/// PyTorch follows the softmax with isnan(p) ? 0 : p, for rows that are -inf
/// throughout. The attention layer gives zeros for those too.
SoftmaxOp matchGuardedSoftmax(Value value) {
  auto guard = getAbsorbable<SelectOp>(value);
  if (!guard)
    return getAbsorbable<SoftmaxOp>(value);
  Value guarded = guard.getOperand(2);
  auto isNaN = getAbsorbable<CompareOp>(guard.getOperand(0));
  if (!isNaN || isNaN.getKind() != CompareKind::NotEqual ||
      isNaN.getOperand(0) != guarded || isNaN.getOperand(1) != guarded ||
      getScalar(guard.getOperand(1)) != 0.0F || !guarded.hasNUses(3) ||
      guarded.getType() != value.getType())
    return {};
  return getUnrounded<SoftmaxOp>(guarded);
}

/// `value` as a scaled product, which may have been transposed.
std::optional<Scores> matchProduct(Value value) {
  std::optional<View> view = View::whole(value);
  while (view && view->source.hasOneUse() &&
         !view->source.getDefiningOp<BatchMatMulOp>())
    view = view->stepBack(/*allowScale=*/true);
  auto product =
      view ? getAbsorbable<BatchMatMulOp>(view->source) : BatchMatMulOp();
  if (!product)
    return std::nullopt;
  Scores scores{product.getOperand(0), product.getOperand(1), getShape(product),
                view->scale};
  SizeList shape = getShape(value);
  const Size queries = shape.end()[-2], keys = shape.back();
  if (!view->isReshape()) {
    const Size groups = scores.shape.product(0, 2);
    if (view->flatten() !=
        joinRuns({{groups, queries * keys}, {queries, 1}, {keys, queries}}))
      return std::nullopt;
    std::swap(scores.query, scores.key);
    std::swap(scores.shape.end()[-2], scores.shape.back());
  }
  if (scores.shape.end()[-2] != queries || scores.shape.back() != keys)
    return std::nullopt;
  return scores;
}

/// Each way to read `value` as a step, with the scores that it is applied to.
SmallVector<std::pair<MaskStep, Value>, 2> listSteps(Value value) {
  SmallVector<std::pair<MaskStep, Value>, 2> found;
  auto note = [&](Value before, MaskStep::Kind kind, Value operand,
                  float number = 0) {
    if (areAlike(before, value))
      found.push_back({{kind, getShape(value), operand, number}, before});
  };
  if (BinaryOp sum = getBinary(value, BinaryKind::Add)) {
    note(sum.getLhs(), MaskStep::Add, sum.getRhs());
    note(sum.getRhs(), MaskStep::Add, sum.getLhs());
  } else if (BinaryOp difference = getBinary(value, BinaryKind::Sub)) {
    note(difference.getLhs(), MaskStep::Subtract, difference.getRhs());
  } else if (auto select = getUnrounded<SelectOp>(value)) {
    for (unsigned side : {1, 2}) {
      std::optional<float> fill = getScalar(select.getOperand(side));
      if (fill && *fill <= negligible)
        note(select.getOperand(3 - side),
             side == 1 ? MaskStep::FillWhere : MaskStep::FillUnless,
             select.getOperand(0), *fill);
    }
  } else if (auto clamp = getUnrounded<UnaryOp>(value)) {
    ArrayRef<float> bounds =
        clamp.getActivationArgs().value_or(ArrayRef<float>());
    if (clamp.getActivation() == ActivationKind::Clamp &&
        bounds[0] <= absorbing && isOpenAbove(bounds[1]))
      note(clamp.getInput(), MaskStep::RaiseTo, {}, bounds[0]);
  } else if (auto binary = getUnrounded<BinaryOp>(value)) {
    std::optional<Line> line = matchLine(binary);
    if (line && line->shift == 0 && line->scale > 0 && !hasActivation(binary))
      note(line->input, MaskStep::Multiply, {},
           static_cast<float>(line->scale));
  }
  return found;
}

std::optional<Scores> matchMasked(Value value, size_t depth) {
  if (std::optional<Scores> scores = matchProduct(value))
    return scores;
  value = skipRegrouping(value);
  if (depth == maxSteps || !value.hasOneUse())
    return std::nullopt;
  for (const auto &[step, before] : listSteps(value)) {
    if (std::optional<Scores> scores = matchMasked(before, depth + 1)) {
      if (step.kind == MaskStep::Multiply)
        scores->scale *= step.number;
      scores->steps.push_back(step);
      return scores;
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Scores> fusion::matchScores(Value probabilities) {
  SoftmaxOp softmax = matchGuardedSoftmax(skipRegrouping(probabilities));
  std::optional<Scores> scores =
      softmax ? matchMasked(softmax.getInput(), 0) : std::nullopt;
  if (!scores)
    return std::nullopt;
  for (MaskStep &step : scores->steps) {
    bool fills =
        step.kind == MaskStep::FillWhere || step.kind == MaskStep::FillUnless;
    if (!fills || step.number <= absorbing)
      continue;
    // A lower fill gives the same weights unless a second mask competes.
    if (llvm::count_if(scores->steps, [](const MaskStep &other) {
          return other.operand != nullptr;
        }) > 1)
      return std::nullopt;
    step.number = absorbing;
  }
  return scores;
}

Value fusion::applyMaskStep(Replacement &replacement, const MaskStep &step,
                            Value mask, Value operand) {
  auto scalar = [&](float value) { return replacement.scalar(value, 4); };
  auto binary = [&](BinaryKind kind, Value lhs, Value rhs) {
    return replacement.helper(op::Binary{kind}, {lhs, rhs});
  };
  if (!mask) {
    if (!operand || step.kind == MaskStep::Add)
      return operand;
    mask = scalar(0);
  }
  switch (step.kind) {
  case MaskStep::Add:
    return binary(BinaryKind::Add, mask, operand);
  case MaskStep::Subtract:
    return binary(BinaryKind::Sub, mask, operand);
  case MaskStep::FillWhere:
    return replacement.helper(op::Select(),
                              {operand, scalar(step.number), mask});
  case MaskStep::FillUnless:
    return replacement.helper(op::Select(),
                              {operand, mask, scalar(step.number)});
  case MaskStep::Multiply:
    return binary(BinaryKind::Mul, mask, scalar(step.number));
  case MaskStep::RaiseTo:
    return binary(BinaryKind::Max, mask, scalar(step.number));
  }
  llvm_unreachable("unknown mask step");
}
