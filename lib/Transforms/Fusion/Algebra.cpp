//===- Algebra.cpp - Reading f32 ops as formulas --------------------------===//

#include "Algebra.h"

#include "mlir/IR/TypeUtilities.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

/// No formula that we look for is deeper. The limit keeps long chains, and
/// tensors that are squared again and again, from costing time and stack.
static constexpr int maxDepth = 8;

bool fusion::isSameOp(Operation *first, Operation *second) {
  if (isa<SizesOp>(first) && isa<SizesOp>(second))
    return first->getAttrDictionary() == second->getAttrDictionary() &&
           first->getResult(0).getType() == second->getResult(0).getType();
  auto isPure = [](Operation *op) {
    return isRewritable(op) && op->getDiscardableAttrDictionary().empty() &&
           !cast<LayerOpInterface>(op).getOp().is(OpFamily::Dynamic);
  };
  auto attributesOf = [](Operation *op) {
    return toAttributes(op->getContext(), cast<LayerOpInterface>(op).getOp());
  };
  auto listGiven = [](Operation *op) {
    return llvm::map_to_vector(cast<LayerOpInterface>(op).getLayerOperands(),
                               [](Value operand) { return bool(operand); });
  };
  return first->getName() == second->getName() &&
         llvm::equal(first->getResultTypes(), second->getResultTypes()) &&
         isPure(first) && isPure(second) &&
         listGiven(first) == listGiven(second) &&
         attributesOf(first) == attributesOf(second);
}

bool fusion::areSame(Value first, Value second) {
  constexpr int mostSteps = 64;
  SmallVector<std::pair<Value, Value>> pending = {{first, second}};
  for (int steps = 0; !pending.empty();) {
    const auto [one, other] = pending.pop_back_val();
    if (one == other)
      continue;
    Operation *lhs = one.getDefiningOp(), *rhs = other.getDefiningOp();
    if (!lhs || !rhs || ++steps > mostSteps || !isSameOp(lhs, rhs))
      return false;
    for (auto [a, b] : llvm::zip(lhs->getOperands(), rhs->getOperands()))
      pending.emplace_back(a, b);
  }
  return true;
}

BinaryOp fusion::getBinary(Value value, BinaryKind kind) {
  auto op = getUnrounded<BinaryOp>(value);
  return op && op.getKind() == kind && !hasActivation(op) &&
                 getElementTypeOrSelf(value).isF32()
             ? op
             : BinaryOp();
}

MathOp fusion::getMath(Value value, MathKind kind) {
  auto op = getUnrounded<MathOp>(value);
  return op && op.getKind() == kind && getElementTypeOrSelf(value).isF32()
             ? op
             : MathOp();
}

std::optional<float> fusion::getScalar(Value value) {
  std::optional<rt::Tensor> constant = getFloatConstant(value);
  if (!constant || !llvm::all_equal(constant->values<float>()))
    return std::nullopt;
  return constant->values<float>()[0];
}

bool fusion::isNear(double value, double expected, double tolerance) {
  return std::abs(value - expected) <= tolerance * std::abs(expected);
}

std::optional<ScaleAndShift> fusion::matchScaleAndShift(BinaryOp op) {
  bool constantFirst = !op.getRhs().getDefiningOp<ConstantOp>();
  ScaleAndShift map{op.getOperand(constantFirst ? 1 : 0), {1}, {0}};
  std::optional<rt::Tensor> constant =
      getFloatConstant(op.getOperand(constantFirst ? 0 : 1));
  if (!constant || map.input.getType() != op.getType() ||
      (!constant->shape.empty() && constant->size() != constant->shape.back()))
    return std::nullopt;

  std::span<const float> floats = constant->values<float>();
  std::vector<double> values(floats.begin(), floats.end());
  BinaryKind kind = op.getKind();
  if (kind == BinaryKind::Add) {
    map.shift = values;
  } else if (kind == BinaryKind::Mul) {
    map.scale = values;
  } else if (kind == BinaryKind::Sub && constantFirst) {
    map.scale = {-1};
    map.shift = values;
  } else if (kind == BinaryKind::Sub) {
    llvm::transform(values, values.begin(), std::negate());
    map.shift = values;
  } else if (kind == BinaryKind::Div && !constantFirst) {
    llvm::transform(values, values.begin(), [](double x) { return 1 / x; });
    map.scale = values;
  } else {
    return std::nullopt;
  }
  if (!llvm::all_of(values, [](double x) { return std::isfinite(x); }))
    return std::nullopt;
  return map;
}

std::optional<Line> fusion::matchLine(BinaryOp op) {
  std::optional<ScaleAndShift> map = op ? matchScaleAndShift(op) : std::nullopt;
  if (!map || !llvm::all_equal(map->scale) || !llvm::all_equal(map->shift))
    return std::nullopt;
  return Line{map->input, map->scale[0], map->shift[0]};
}

Line fusion::traceLine(Value value, bool allowShift) {
  Line line{value};
  while (line.input.hasOneUse()) {
    std::optional<Line> step;
    auto binary = getUnrounded<BinaryOp>(line.input);
    if (binary && !hasActivation(binary))
      step = matchLine(binary);
    else if (MathOp negation = getMath(line.input, MathKind::Neg))
      step = Line{negation.getInput(), -1};
    if (!step || (step->shift != 0 && !allowShift))
      break;
    line = {step->input, line.scale * step->scale,
            line.shift + line.scale * step->shift};
  }
  return line;
}

bool Product::take(Value base, double power) {
  size_t before = factors.size();
  llvm::erase_if(factors, [&](const Factor &factor) {
    return factor.base == base && factor.power == power;
  });
  return factors.size() != before;
}

Value Product::getSoleBase(double power) const {
  return factors.size() == 1 && factors[0].power == power ? factors[0].base
                                                          : Value();
}

/// The factors that the op behind `value` multiplies; none if it is no product.
static SmallVector<Factor, 2> splitFactors(Value value, Reach reach) {
  if (BinaryOp op = getBinary(value, BinaryKind::Mul))
    return {{op.getLhs()}, {op.getRhs()}};
  if (BinaryOp op = getBinary(value, BinaryKind::Div))
    return {{op.getLhs()}, {op.getRhs(), -1}};
  if (BinaryOp op = getBinary(value, BinaryKind::Pow))
    if (std::optional<float> exponent = getScalar(op.getRhs()))
      return {{op.getLhs(), *exponent}};
  if (MathOp op = getMath(value, MathKind::Sqrt))
    return {{op.getInput(), 0.5}};
  auto reshape = getUnrounded<ReshapeOp>(value);
  if (reshape && reach == Reach::Shared)
    return {{reshape.getInput()}};
  return {};
}

static void multiply(Product &product, Factor factor, Reach reach, int depth) {
  auto [value, power] = factor;
  if (std::optional<float> scalar = getScalar(value)) {
    product.scale *= std::pow(double{*scalar}, power);
    return;
  }
  // A root does not distribute: sqrt(x * x) is not x.
  if (power == std::round(power) && depth < maxDepth &&
      (depth == 0 || reach == Reach::Shared || value.hasOneUse())) {
    SmallVector<Factor, 2> parts = splitFactors(value, reach);
    if (MathOp negation = getMath(value, MathKind::Neg)) {
      product.scale *= std::pow(-1.0, power);
      parts = {{negation.getInput()}};
    }
    for (const Factor &part : parts)
      multiply(product, {part.base, part.power * power}, reach, depth + 1);
    if (!parts.empty())
      return;
  }
  for (Factor &known : product.factors) {
    if (known.base == value) {
      known.power += power;
      return;
    }
  }
  product.factors.push_back(factor);
}

Product fusion::expandProduct(Value value, Reach reach) {
  Product product;
  multiply(product, {value}, reach, 0);
  return product;
}

static void addTerms(SmallVector<Product> &terms, Value value, double sign,
                     int depth) {
  BinaryOp sum = getBinary(value, BinaryKind::Add);
  BinaryOp op = sum ? sum : getBinary(value, BinaryKind::Sub);
  if (op && depth < maxDepth && (depth == 0 || value.hasOneUse())) {
    addTerms(terms, op.getLhs(), sign, depth + 1);
    addTerms(terms, op.getRhs(), sum ? sign : -sign, depth + 1);
    return;
  }
  multiply(terms.emplace_back(Product{sign}), {value}, Reach::Private,
           depth == 0 ? 0 : 1);
}

SmallVector<Product> fusion::expandSum(Value value) {
  SmallVector<Product> terms;
  addTerms(terms, value, 1, 0);
  return terms;
}
