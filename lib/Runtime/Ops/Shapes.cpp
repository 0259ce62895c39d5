//===- Shapes.cpp - The shape of each op's result -------------------------===//

#include "Ops/Rules.h"

#include <algorithm>
#include <cmath>

#include "tune/Runtime/Blocks.h"

namespace tune::rt {
namespace {

Status checkShape(const Shape &shape, std::string_view what) {
  if (isValidShape(shape))
    return {};
  return makeError(what, " has shape ", formatShape(shape), ", expected 1 to ",
                   maxElements, " elements in at most ", maxRank, " axes");
}

Status checkActivation(const Activation &activation) {
  auto [first, second] = activation.args;
  if (activation.kind == ActivationKind::Clamp)
    return first <= second
               ? Status()
               : makeError(
                     "the clamp's low bound is not at or below its high bound");
  if (!std::isfinite(first) || !std::isfinite(second))
    return makeError("the activation's alpha and beta must be finite");
  return {};
}

/// Shapes of equal rank, where dimensions of 1 broadcast.
Result<Shape> broadcast(const Shape &lhs, const Shape &rhs) {
  Shape result = lhs;
  bool broadcasts = lhs.size() == rhs.size();
  for (size_t i = 0; broadcasts && i < lhs.size(); ++i) {
    broadcasts = lhs[i] == rhs[i] || lhs[i] == 1 || rhs[i] == 1;
    result[i] = std::max(lhs[i], rhs[i]);
  }
  if (!broadcasts)
    return makeError("shapes ", formatShape(lhs), " and ", formatShape(rhs),
                     " do not broadcast at equal rank");
  return result;
}

bool broadcastsTo(const Shape &shape, const Shape &whole) {
  return std::ranges::equal(
      shape, whole, [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

Status checkBlocks(const Shape &weights, int64_t bits) {
  if (bits != 0 && (!findBlockPrecision(bits) || weights.size() != 2 ||
                    weights[1] % WeightBlock::bytes(bits) != 0))
    return makeError(
        "weights of shape ", formatShape(weights),
        " are no rows of blocks of 4, 5, 6 or 8 bits, with 'weight_bits' ",
        bits);
  return {};
}

/// Has a case for each op. An `axis` has been checked.
struct ShapeRule {
  OperandShapes operands;
  const Shape &input = *operands[0];
  Shape result = input;

  /// Checks what follows the products in a conv or matmul.
  Result<Shape> withTail() const {
    const Shape *bias = operands[2], *residual = operands[3];
    if (bias && *bias != Shape{result.back()})
      return makeError("the bias has shape ", formatShape(*bias), ", expected ",
                       result.back());
    if (residual && *residual != result)
      return makeError("the residual has shape ", formatShape(*residual),
                       ", expected ", formatShape(result));
    return result;
  }

  Status checkRescaling(const auto &op) const {
    if (!op.outputFactors.empty() &&
        (std::ssize(op.outputFactors) != result.back() ||
         !std::ranges::all_of(op.outputFactors, [](float x) {
           return std::isnormal(x) && x > 0;
         })))
      return makeError("'output_factors' must hold ", result.back(),
                       " positive, normal values");
    if (op.rotation == 1 && op.factors.empty() && op.offsets.empty())
      return {};
    for (const std::vector<float> *list : {&op.factors, &op.offsets})
      if (std::ssize(*list) != input.back() ||
          !std::ranges::all_of(*list, [](float x) { return std::isfinite(x); }))
        return makeError("'factors' and 'offsets' must each hold ",
                         input.back(), " finite values");
    if (op.rotation < 1 || op.rotation > InputTransform::mostRotation ||
        InputTransform::mostRotation % op.rotation != 0 ||
        input.back() % op.rotation != 0)
      return makeError(
          "'rotation' is ", op.rotation, ", expected a power of two up to ",
          InputTransform::mostRotation, " that divides ", input.back());
    return {};
  }

  Result<Shape> operator()(const op::Conv &conv) {
    auto window = readConvWindow(conv, input, *operands[1]);
    TUNE_TRY(window);
    result = window->outputShape();
    TUNE_TRY(checkRescaling(conv));
    if (!conv.factors.empty() && !isPointwise(conv, *operands[1]))
      return makeError("an input transform needs a 1x1 kernel with no groups, "
                       "strides or pads");
    return withTail();
  }

  Result<Shape> operator()(const op::MatMul &op) {
    const Shape &weights = *operands[1];
    if (weights.size() != 2)
      return makeError("the weight tensor has rank ", weights.size(),
                       ", expected 2");
    TUNE_TRY(checkBlocks(weights, op.weightBits));
    const int64_t depth = countWeights(weights[1], op.weightBits);
    if (input.empty() || input.back() != depth)
      return makeError("the input has shape ", formatShape(input),
                       ", but the weights expect a last dimension of ", depth);
    result.back() = weights[0];
    TUNE_TRY(checkRescaling(op));
    return withTail();
  }

  Result<Shape> operator()(const op::BatchMatMul &) {
    const Shape &lhs = input, &rhs = *operands[1];
    if (lhs.size() < 2 || rhs.size() < 2 || lhs.back() != rhs.back())
      return makeError("the operands have shapes ", formatShape(lhs), " and ",
                       formatShape(rhs), ", expected ...xMxK and ...xNxK");
    auto shape =
        broadcast({lhs.begin(), lhs.end() - 2}, {rhs.begin(), rhs.end() - 2});
    TUNE_TRY(shape);
    shape->insert(shape->end(), {lhs.end()[-2], rhs.end()[-2]});
    return shape;
  }

  Result<Shape> operator()(const op::Attention &op) {
    const Shape &query = input, &key = *operands[1], &value = *operands[2],
                *mask = operands[3];
    TUNE_TRY(checkRange("heads", op.heads, 1, maxElements));
    if (!std::isfinite(op.scale))
      return makeError("'scale' must be finite");
    if (query.size() != 3 || key.size() != 3 || value.size() != 3 ||
        key != Shape{query[0], value[1], query[2]} || value[0] != query[0] ||
        query[2] % op.heads != 0 || value[2] % op.heads != 0)
      return makeError("query, key and value have shapes ", formatShape(query),
                       ", ", formatShape(key), " and ", formatShape(value),
                       ", expected BxQxHD, BxSxHD and BxSxHE for ", op.heads,
                       " heads");
    Shape scores = {query[0], op.heads, query[1], key[1]};
    if (mask && !broadcastsTo(*mask, scores))
      return makeError("the mask has shape ", formatShape(*mask),
                       ", which does not broadcast to ", formatShape(scores));
    return Shape{query[0], query[1], value[2]};
  }

  Result<Shape> operator()(const op::CachedAttention &op) {
    const Shape &key = *operands[1], &value = *operands[2], *mask = operands[3],
                *pastKey = operands[4], *pastValue = operands[5],
                *cos = operands[6], *sin = operands[7];
    TUNE_TRY(checkRange("heads", op.heads, 1, maxElements));
    if (!std::isfinite(op.scale))
      return makeError("'scale' must be finite");
    const Error misfit =
        makeError("the operands do not fit a query of shape ",
                  formatShape(input), " and ", op.heads, " heads");
    if (input.size() != 3 || key.size() != 3 || value.size() != 3 ||
        input[2] % op.heads != 0 || input[2] % key[2] != 0 ||
        op.heads % (input[2] / key[2]) != 0 || !pastKey != !pastValue ||
        !cos != !sin || (pastKey && pastKey->size() != 4))
      return misfit;
    const int64_t batch = input[0], queries = input[1],
                  size = input[2] / op.heads, keyHeads = key[2] / size,
                  valueSize = value[2] / keyHeads,
                  past = pastKey ? (*pastKey)[2] : 0;
    const Shape scores = {batch, op.heads, queries, past + queries};
    if (key != Shape{batch, queries, keyHeads * size} ||
        value != Shape{batch, queries, keyHeads * valueSize} ||
        (pastKey && (*pastKey != Shape{batch, keyHeads, past, size} ||
                     *pastValue != Shape{batch, keyHeads, past, valueSize})) ||
        (cos && (size % 2 != 0 || *sin != *cos ||
                 (*cos != Shape{1, queries, size} &&
                  *cos != Shape{batch, queries, size}))) ||
        (mask &&
         (!broadcastsTo(*mask, scores) || mask->back() != scores.back())))
      return misfit;
    return Shape{batch, queries, op.heads * valueSize};
  }

  Result<Shape> operator()(const op::Recurrent &op) {
    const Shape &weights = *operands[1], &hidden = *operands[2],
                *cell = operands[3], *bias = operands[4],
                *lengths = operands[5];
    TUNE_TRY(checkRange("reverse", op.reverse, 0, 1));
    if (!(op.cellClip >= 0))
      return makeError("'cell_clip' must not be negative");
    const bool isLstm = op.kind == RecurrentKind::Lstm;
    if (isLstm != (cell != nullptr) ||
        (op.kind == RecurrentKind::Gru) != (bias != nullptr))
      return makeError("lstm alone must have a cell, and gru alone a bias");
    const int64_t gates = countGates(op.kind);
    if (input.size() != 3 || weights != Shape{input[2], input[2] / gates} ||
        input[2] % gates != 0 || hidden != Shape{input[1], weights[1]} ||
        (cell && *cell != hidden) || (bias && *bias != Shape{input[2]}) ||
        (lengths && *lengths != Shape{input[1]}))
      return makeError("the operands do not fit an input of shape ",
                       formatShape(input), " and ", gates, " gates");
    return Shape{input[0] + isLstm, input[1], weights[1]};
  }

  Result<Shape> operator()(const op::Pool &op) {
    auto pool = readPool(op, input);
    TUNE_TRY(pool);
    return pool->window.outputShape();
  }

  Result<Shape> operator()(const op::Reduce &op) {
    if (op.axes.empty())
      return makeError("'axes' is empty");
    int64_t previous = -1;
    for (int64_t axis : op.axes) {
      if (axis <= previous || axis >= std::ssize(input))
        return makeError("'axes' must ascend from 0 and stay below the rank, ",
                         input.size());
      result[previous = axis] = 1;
    }
    return result;
  }

  Result<Shape> operator()(const op::CumSum &) { return input; }

  Result<Shape> operator()(const op::Softmax &) {
    if (input.empty())
      return makeError("the input is a scalar, expected at least one axis");
    return input;
  }

  Result<Shape> operator()(const op::Norm &op) {
    TUNE_TRY((*this)(op::Softmax()));
    if (!std::isfinite(op.epsilon) || op.epsilon < 0)
      return makeError("'epsilon' must be finite and not negative");
    for (const Shape *parameter : operands.subspan(1))
      if (parameter && *parameter != Shape{input.back()})
        return makeError("a scale or shift has shape ", formatShape(*parameter),
                         ", expected ", input.back());
    return input;
  }

  Result<Shape> operator()(const op::TopK &op) {
    TUNE_TRY((*this)(op::Softmax()));
    TUNE_TRY(checkList("k", op.k, 1, 1));
    TUNE_TRY(checkRange("k", op.k[0], 1, input.back()));
    TUNE_TRY(checkRange("largest", op.largest, 0, 1));
    result.back() = op.k[0];
    return result;
  }

  Result<Shape> operator()(const op::Interpolate &op) {
    if (operands[1]->size() != 2 || *operands[1] != *operands[2])
      return makeError("indices and coefficients have shapes ",
                       formatShape(*operands[1]), " and ",
                       formatShape(*operands[2]), ", expected one of rank 2");
    result[op.axis] = operands[1]->front();
    return result;
  }

  Result<Shape> operator()(const op::Scatter &op) {
    const Shape &indices = *operands[1], &updates = *operands[2];
    if (updates.size() == input.size())
      result[op.axis] = updates[op.axis];
    if (auto both = broadcast(indices, updates);
        updates != result || !both || *both != updates)
      return makeError("indices and updates have shapes ", formatShape(indices),
                       " and ", formatShape(updates), ", which do not fit ",
                       formatShape(input), " along axis ", op.axis);
    return input;
  }

  template <typename T>
    requires(T::info.family == OpFamily::Elementwise)
  Result<Shape> operator()(const T &) {
    Result<Shape> shape = input;
    for (size_t i = 1; shape && i < operands.size(); ++i)
      shape = broadcast(*shape, *operands[i]);
    return shape;
  }

  Result<Shape> operator()(const op::Reshape &op) {
    if (!isValidShape(op.shape) ||
        elementCount(op.shape) != elementCount(input))
      return makeError("cannot reshape ", formatShape(input), " to ",
                       formatShape(op.shape));
    return op.shape;
  }

  Result<Shape> operator()(const op::Transpose &op) {
    bool valid = op.permutation.size() == input.size();
    for (int64_t axis = 0; axis < std::ssize(input); ++axis)
      valid &= std::ranges::count(op.permutation, axis) == 1;
    if (!valid)
      return makeError("'permutation' must hold each of the input's ",
                       input.size(), " axes once");
    for (size_t axis = 0; axis < input.size(); ++axis)
      result[axis] = input[op.permutation[axis]];
    return result;
  }

  Result<Shape> operator()(const op::Slice &op) {
    TUNE_TRY(checkList("starts", op.starts, input.size(), 0));
    TUNE_TRY(checkList("sizes", op.sizes, input.size(), 1));
    TUNE_TRY(checkList("steps", op.steps, input.size(), -maxElements));
    for (size_t axis = 0; axis < input.size(); ++axis) {
      int64_t first = op.starts[axis];
      int64_t last = first + (op.sizes[axis] - 1) * op.steps[axis];
      if (last < 0 || std::max(first, last) >= input[axis])
        return makeError("the slice runs from ", first, " to ", last,
                         " along axis ", axis, ", which has size ",
                         input[axis]);
    }
    return op.sizes;
  }

  Result<Shape> operator()(const op::Pad &op) {
    TUNE_TRY(checkList("before", op.before, input.size(), 0));
    TUNE_TRY(checkList("after", op.after, input.size(), 0));
    for (size_t axis = 0; axis < input.size(); ++axis)
      result[axis] += op.before[axis] + op.after[axis];
    return result;
  }

  Result<Shape> operator()(const op::Concat &op) {
    for (const Shape *shape : operands.subspan(1)) {
      Shape expected = result;
      if (shape->size() == result.size())
        expected[op.axis] = (*shape)[op.axis];
      if (*shape != expected)
        return makeError("shapes ", formatShape(input), " and ",
                         formatShape(*shape), " differ outside axis ", op.axis);
      result[op.axis] += expected[op.axis];
    }
    return result;
  }

  Result<Shape> operator()(const op::Gather &op) {
    TUNE_TRY(checkBlocks(input, op.weightBits));
    result.back() = countWeights(input.back(), op.weightBits);
    result.insert(result.erase(result.begin() + op.axis), operands[1]->begin(),
                  operands[1]->end());
    return result;
  }

  Result<Shape> operator()(const op::GatherElements &op) {
    const Shape &indices = *operands[1];
    bool fits = indices.size() == input.size();
    for (int64_t i = 0; fits && i < std::ssize(input); ++i)
      fits = i == op.axis || indices[i] <= input[i];
    if (!fits)
      return makeError("the indices have shape ", formatShape(indices),
                       ", which outside axis ", op.axis,
                       " does not lie within ", formatShape(input));
    return indices;
  }

  Result<Shape> operator()(const op::NonZero &) {
    if (input.size() != 1)
      return makeError("the input has rank ", input.size(), ", expected 1");
    return Shape{input[0] + 1};
  }

  Result<Shape> operator()(const op::Nms &op) {
    const Shape &scores = *operands[1];
    TUNE_TRY(checkList("k", op.k, 1, 1));
    if (scores.size() != 3 || input != Shape{scores[0], scores[2], 4} ||
        *operands[2] != Shape{2})
      return makeError("boxes, scores and thresholds have shapes ",
                       formatShape(input), ", ", formatShape(scores), " and ",
                       formatShape(*operands[2]),
                       ", expected BxNx4, BxCxN and 2");
    return Shape{scores[0], scores[1], op.k[0]};
  }

  /// `shape`, if the operand is one value.
  Result<Shape> ifSingle(const Shape &shape, size_t operand = 0) const {
    if (elementCount(*operands[operand]) != 1)
      return makeError("operand ", operand, " has shape ",
                       formatShape(*operands[operand]),
                       ", expected one element");
    return shape;
  }

  Result<Shape> operator()(const op::Random &op) { return ifSingle(op.shape); }

  Result<Shape> operator()(const op::ReadSize &op) {
    TUNE_TRY(checkList("size", op.size, 1, 0));
    return ifSingle(input);
  }

  Result<Shape> operator()(const op::Begin &) { return ifSingle({}); }

  Result<Shape> operator()(const op::End &) {
    bool arePairs = operands.size() == 1 || operands.size() % 2 == 0;
    for (size_t i = 2; arePairs && i < operands.size(); i += 2)
      arePairs = operands[i]->size() == operands[i + 1]->size();
    if (!arePairs)
      return makeError("expected a next value of the same rank for each carry");
    return ifSingle({}, operands.size() > 1);
  }

  Result<Shape> operator()(const OneOf<op::Carry, op::Merge> auto &op) {
    for (const Shape *shape : operands.subspan(operands.size() > 1))
      if (shape->size() != op.shape.size())
        return makeError("an operand has rank ", shape->size(), ", expected ",
                         op.shape.size());
    return operands.size() > 1 ? ifSingle(op.shape) : op.shape;
  }
};

} // namespace

Result<Shape> inferShape(const Op &op, OperandShapes operands) {
  TUNE_TRY(checkPresence(op.info(), operands));
  for (size_t i = 0; i < operands.size(); ++i)
    if (operands[i] && !isValidShape(*operands[i]))
      TUNE_TRY(checkShape(
          *operands[i], concat("operand '", op.info().operandAt(i).name, "'")));
  TUNE_TRY(checkActivation(op.activation()));
  if (op.axis())
    TUNE_TRY(checkRange("axis", *op.axis(), 0, std::ssize(*operands[0]) - 1));
  Result<Shape> shape = op.visit(ShapeRule{operands});
  TUNE_TRY(shape);
  TUNE_TRY(checkShape(*shape, "the result"));
  return shape;
}

} // namespace tune::rt
