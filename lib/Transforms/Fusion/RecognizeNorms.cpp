//===- RecognizeNorms.cpp - Spelled-out layer norm and RMS norm -----------===//
//
// Both divide by sqrt(variance + epsilon). A statistic has one element for each
// row that is normalized. Reshapes keep their order and broadcasting would add
// to their number, so its shape matters only where it meets the rows again.
//
//===----------------------------------------------------------------------===//

#include "Algebra.h"
#include "Patterns.h"
#include "Replacement.h"

#include "tune/Dialect/Tune/Layout.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// A tensor, and the axes along which each of its rows lies.
struct Rows {
  Value input;
  ArrayRef<int64_t> axes;

  bool operator==(const Rows &) const = default;

  Size getLength() const { return permute(getShape(input), axes).product(); }

  /// `value` before any expansion, if it gives each row one element; else null.
  Value getStatistic(Value value) const {
    SizeList shape = getShape(input);
    for (int64_t axis : axes)
      shape[axis] = 1;
    auto slice = getUnrounded<SliceOp>(value);
    if (slice && slice.getType() == input.getType() &&
        llvm::all_of(llvm::zip(shape, slice.getSteps()), [](auto axis) {
          return std::get<0>(axis) == 1 || std::get<1>(axis) == 1;
        }))
      value = slice.getInput();
    return getShape(value) == shape ? value : Value();
  }
};

/// The rows of which `product` is that power of the mean.
std::optional<Rows> matchMean(const Product &product, double power = 1) {
  Value base = product.getSoleBase(power);
  auto reduce = base ? getUnrounded<ReduceOp>(base) : ReduceOp();
  if (!reduce || (reduce.getKind() != ReduceKind::Mean &&
                  reduce.getKind() != ReduceKind::Sum))
    return std::nullopt;
  Rows rows{reduce.getInput(), reduce.getAxes()};
  const double count = reduce.getKind() == ReduceKind::Sum
                           ? rows.getLength().getFixed().value_or(0)
                           : 1;
  if (!isNear(product.scale * std::pow(count, power), 1))
    return std::nullopt;
  return rows;
}

std::optional<Rows> matchMean(Value value, double power = 1) {
  return matchMean(expandProduct(value, Reach::Shared), power);
}

bool isMeanOf(Value value, const Rows &rows) {
  Value statistic = rows.getStatistic(value);
  return statistic && matchMean(statistic) == rows;
}

/// Whether `value` is `rows` less their means.
bool isCentered(Value value, const Rows &rows) {
  BinaryOp difference = getBinary(value, BinaryKind::Sub);
  return difference && difference.getLhs() == rows.input &&
         isMeanOf(difference.getRhs(), rows);
}

/// The rows of which `value` is the mean square.
std::optional<Rows> matchMeanSquare(Value value) {
  std::optional<Rows> squares = matchMean(value);
  if (!squares)
    return std::nullopt;
  // Not expanded, since what is squared may be a product itself.
  Value base;
  if (BinaryOp op = getBinary(squares->input, BinaryKind::Mul))
    base = op.getLhs() == op.getRhs() ? op.getLhs() : Value();
  else if (BinaryOp power = getBinary(squares->input, BinaryKind::Pow))
    base = getScalar(power.getRhs()) == 2.0F ? power.getLhs() : Value();
  if (!base || base.getType() != squares->input.getType())
    return std::nullopt;
  return Rows{base, squares->axes};
}

Value skipReshapes(Value value) {
  while (auto reshape = getUnrounded<ReshapeOp>(value))
    value = reshape.getInput();
  return value;
}

struct Norm {
  Rows rows;
  /// Layer norm if so, and else RMS norm.
  bool centered = false;
  float epsilon = 0;
};

std::optional<Norm> matchVariance(Value value) {
  if (std::optional<Rows> squared = matchMeanSquare(value)) {
    if (BinaryOp difference = getBinary(squared->input, BinaryKind::Sub)) {
      Rows rows{difference.getLhs(), squared->axes};
      if (isCentered(squared->input, rows))
        return Norm{rows, true};
    }
    return Norm{*squared};
  }
  // mean(x^2) - mean(x)^2, which rounding can make negative.
  value = skipReshapes(value);
  auto relu = getUnrounded<UnaryOp>(value);
  if (relu && relu.getActivation() == ActivationKind::Clamp &&
      relu.getActivationArgs()->front() == 0 &&
      isOpenAbove(relu.getActivationArgs()->back()))
    value = skipReshapes(relu.getInput());
  BinaryOp difference = getBinary(value, BinaryKind::Sub);
  std::optional<Rows> rows =
      difference ? matchMeanSquare(difference.getLhs()) : std::nullopt;
  if (!rows || matchMean(difference.getRhs(), 2) != rows)
    return std::nullopt;
  return Norm{*rows, true};
}

/// The norm for which `factor` is 1 / sqrt(variance + epsilon).
std::optional<Norm> matchInverseDeviation(Factor factor) {
  Value value = factor.base;
  if (auto expansion = getUnrounded<SliceOp>(value))
    value = expansion.getInput();
  Product product = expandProduct(value, Reach::Shared);
  Value base = product.getSoleBase(-0.5 / factor.power);
  BinaryOp sum =
      base ? getBinary(skipReshapes(base), BinaryKind::Add) : BinaryOp();
  std::optional<Line> line = matchLine(sum);
  if (!line || line->shift <= 0 || product.scale != 1)
    return std::nullopt;
  std::optional<Norm> norm = matchVariance(line->input);
  if (!norm || norm->rows.getStatistic(factor.base) != value)
    return std::nullopt;
  norm->epsilon = static_cast<float>(line->shift);
  return norm;
}

/// Takes the inverse deviation out of `product`.
std::optional<Norm> takeInverseDeviation(Product &product) {
  for (Factor factor : product.factors) {
    if (std::optional<Norm> norm = matchInverseDeviation(factor)) {
      product.take(factor.base, factor.power);
      return norm;
    }
  }
  return std::nullopt;
}

/// A constant, with the rank of the rows, that multiplies a norm or is added.
struct Coefficient {
  double scalar = 1;
  Value tensor;
};

std::optional<Coefficient> matchCoefficient(const Product &product) {
  Value tensor = product.getSoleBase(1);
  if (!std::isfinite(static_cast<float>(product.scale)) ||
      (!product.factors.empty() &&
       !(tensor && tensor.getDefiningOp<ConstantOp>())))
    return std::nullopt;
  return Coefficient{product.scale, tensor};
}

/// Scale and shift are built as arithmetic, which FoldIntoNorm takes in if it
/// runs along the rows.
LogicalResult replaceByNorm(PatternRewriter &rewriter, Operation *last,
                            const Norm &norm, Coefficient scale,
                            Coefficient shift = {0}) {
  auto [input, axes] = norm.rows;
  if (input.getType() != last->getResult(0).getType() ||
      (shift.tensor && shift.scalar != 1))
    return failure();
  SizeList shape = getShape(input);
  Permutation order;
  for (int64_t axis : llvm::seq<int64_t>(shape.size()))
    if (!llvm::is_contained(axes, axis))
      order.push_back(axis);
  SizeList flat = permute(shape, order);
  flat.push_back(norm.rows.getLength());
  llvm::append_range(order, axes);

  Replacement replacement(rewriter, last);
  SmallVector<std::pair<BinaryKind, Value>> steps;
  auto scalar = [&](double value) {
    return replacement.scalar(static_cast<float>(value), shape.size());
  };
  if (scale.scalar != 1)
    steps.emplace_back(BinaryKind::Mul, scalar(scale.scalar));
  if (scale.tensor)
    steps.emplace_back(BinaryKind::Mul, scale.tensor);
  if (shift.scalar != 0)
    steps.emplace_back(BinaryKind::Add,
                       shift.tensor ? shift.tensor : scalar(shift.scalar));
  size_t remaining = steps.size();
  auto build = [&](const rt::Op &op, ArrayRef<Value> operands) {
    return remaining-- ? replacement.helper(op, operands)
                       : replacement.layer(op, operands);
  };

  Value value = replacement.reshape(replacement.transpose(input, order), flat);
  value = build(
      op::Norm{norm.centered ? NormKind::Layer : NormKind::Rms, norm.epsilon},
      value);
  value = replacement.reshape(value, permute(shape, order));
  value = replacement.transpose(value, invert(order));
  for (auto [kind, operand] : steps)
    value = build(op::Binary{kind}, {value, operand});
  return replacement.finish(value);
}

/// (x - mean) / deviation, or x / deviation, with the factors in any order.
struct RecognizeNorm : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    Product product = expandProduct(op);
    std::optional<Norm> norm = takeInverseDeviation(product);
    if (!norm)
      return failure();
    auto *rows = llvm::find_if(product.factors, [&](const Factor &factor) {
      return norm->centered ? isCentered(factor.base, norm->rows)
                            : factor.base == norm->rows.input;
    });
    if (rows == product.factors.end() || !product.take(rows->base))
      return failure();
    std::optional<Coefficient> scale = matchCoefficient(product);
    return scale ? replaceByNorm(rewriter, op, *norm, *scale) : failure();
  }
};

/// TensorFlow's x * a + (shift - mean * a), where a is scale / deviation.
struct RecognizeDistributedNorm : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  static LogicalResult rewriteTerms(BinaryOp op, PatternRewriter &rewriter,
                                    ArrayRef<Product> terms, Value multiplier) {
    Product product = expandProduct(multiplier);
    std::optional<Norm> norm = takeInverseDeviation(product);
    std::optional<Coefficient> scale = matchCoefficient(product);
    if (!norm || !norm->centered || !scale)
      return failure();
    bool hasRows = false, hasMean = false;
    std::optional<Coefficient> shift;
    for (Product term : terms) {
      if (!term.take(multiplier)) {
        shift = matchCoefficient(term);
        continue;
      }
      Value base = term.getSoleBase(1);
      hasRows |= term.scale == 1 && base == norm->rows.input;
      hasMean |= term.scale == -1 && base && isMeanOf(base, norm->rows);
    }
    if (!hasRows || !hasMean || terms.size() != (shift ? 3 : 2))
      return failure();
    return replaceByNorm(rewriter, op, *norm, *scale,
                         shift.value_or(Coefficient{0}));
  }

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    SmallVector<Product> terms = expandSum(op);
    if (terms.size() != 2 && terms.size() != 3)
      return failure();
    for (const Product &term : terms)
      for (const Factor &factor : term.factors)
        if (succeeded(rewriteTerms(op, rewriter, terms, factor.base)))
          return success();
    return failure();
  }
};

} // namespace

void fusion::addNormPatterns(RewritePatternSet &patterns) {
  patterns.add<RecognizeNorm, RecognizeDistributedNorm>(patterns.getContext());
}
