//===- InferSizes.cpp - The formulas of each op's result ------------------===//
//
// The runtime checks each of these against its own rule whenever it binds.
//
//===----------------------------------------------------------------------===//

#include "tune/Dialect/Tune/Size.h"
#include "tune/Runtime/Blocks.h"

namespace tune {
namespace {

/// Of two sizes that are equal in every run. The order does not matter, so a
/// rewrite that swaps operands keeps the result's type.
const Size &pickSimpler(const Size &a, const Size &b) {
  auto rank = [](const Size &size) {
    std::string formula = size.getFormula();
    return std::tuple(!size.getFixed(), formula.size(), formula);
  };
  return rank(b) < rank(a) ? b : a;
}

/// Has a case for each op.
struct SizeRule {
  std::span<const SizeList *const> operands;
  const SizeList &input = *operands[0];
  SizeList result = input;

  void broadcast(const SizeList &other, size_t count) {
    for (size_t axis = 0; axis < count; ++axis)
      result[axis] = other[axis] == 1 ? result[axis]
                     : result[axis] == 1
                         ? other[axis]
                         : pickSimpler(result[axis], other[axis]);
  }

  void slide(const SizeList &taps, const std::vector<int64_t> &strides,
             const std::vector<int64_t> &dilations, const SizeList &pads) {
    for (size_t i : {0, 1})
      result[i + 1] = (input[i + 1] + pads[i] + pads[i + 2] -
                       (taps[i] - 1) * dilations[i] - 1) /
                          strides[i] +
                      1;
  }

  void endProduct() {
    result.back() = operands[1]->front();
    for (size_t axis = 0; operands[3] && axis < result.size(); ++axis)
      result[axis] = pickSimpler(result[axis], (*operands[3])[axis]);
  }

  void operator()(const op::Conv &op) {
    slide({(*operands[1])[1], (*operands[1])[2]}, op.strides, op.dilations,
          op.pads);
    endProduct();
  }
  void operator()(const op::MatMul &) { endProduct(); }
  void operator()(const op::BatchMatMul &) {
    broadcast(*operands[1], input.size() - 2);
    result.back() = operands[1]->end()[-2];
  }
  void operator()(const op::Attention &) {
    result.back() = operands[2]->back();
  }
  void operator()(const op::CachedAttention &) {
    result.back() = operands[2]->back() * (input.back().getContent() /
                                           operands[1]->back().getContent());
  }

  void operator()(const op::Pool &op) {
    slide(op.window, op.strides, {1, 1}, op.pads);
  }
  void operator()(const op::Reduce &op) {
    for (int64_t axis : op.axes)
      result[axis] = 1;
  }
  void operator()(const rt::OneOf<op::CumSum, op::Norm, op::ReadSize,
                                  op::Scatter, op::Softmax> auto &) {}
  void operator()(const op::Recurrent &op) {
    result = {input[0] + int64_t{op.kind == RecurrentKind::Lstm}, input[1],
              operands[1]->back()};
  }
  void operator()(const op::NonZero &) { result[0] += 1; }
  void operator()(const op::Nms &op) {
    result = *operands[1];
    result.back() = SizeList(op.k)[0];
  }
  void operator()(const rt::OneOf<op::Begin, op::End> auto &) {
    result.clear();
  }
  void operator()(const op::TopK &op) { result.back() = SizeList(op.k)[0]; }
  void operator()(const op::Interpolate &op) {
    result[op.axis] = operands[1]->front();
  }

  template <typename T>
    requires(T::info.family == OpFamily::Elementwise)
  void operator()(const T &) {
    for (const SizeList *other : operands.subspan(1))
      broadcast(*other, result.size());
  }

  void operator()(
      const rt::OneOf<op::Carry, op::Merge, op::Random, op::Reshape> auto &op) {
    result = op.shape;
  }
  void operator()(const op::Transpose &op) {
    for (size_t axis = 0; axis < input.size(); ++axis)
      result[axis] = input[op.permutation[axis]];
  }
  void operator()(const op::Slice &op) { result = op.sizes; }
  void operator()(const op::Pad &op) {
    const SizeList before = op.before, after = op.after;
    for (size_t axis = 0; axis < input.size(); ++axis)
      result[axis] += before[axis] + after[axis];
  }
  void operator()(const op::Concat &op) {
    for (const SizeList *other : operands.subspan(1))
      for (size_t axis = 0; axis < input.size(); ++axis)
        result[axis] = axis == op.axis
                           ? result[axis] + (*other)[axis]
                           : pickSimpler(result[axis], (*other)[axis]);
  }
  void operator()(const op::Gather &op) {
    if (op.weightBits != 0)
      result.back() =
          rt::countWeights(input.back().getContent(), op.weightBits);
    result.insert(result.erase(result.begin() + op.axis), operands[1]->begin(),
                  operands[1]->end());
  }
  void operator()(const op::GatherElements &) { result = *operands[1]; }
};

} // namespace

SizeList inferSizes(const rt::Op &op,
                    std::span<const SizeList *const> operands) {
  SizeRule rule{operands};
  op.visit(rule);
  return rule.result;
}

} // namespace tune
