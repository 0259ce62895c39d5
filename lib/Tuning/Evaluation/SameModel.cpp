//===- SameModel.cpp - Whether a plan was compiled from a model -----------===//

#include "tune/Quant/TransformLayer.h"
#include "tune/Runtime/Blocks.h"
#include "tune/Support/Suggest.h"
#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Evaluation/Evaluation.h"

#include <algorithm>

namespace tune::tuning {
namespace {

std::string describeTensor(const rt::Graph &graph, rt::TensorId id) {
  const rt::Tensor &tensor = graph.tensors[id];
  return concat(rt::formatShape(tensor.shape), " of ",
                tensor.quantization.empty() ? "" : "quantized ",
                toString(tensor.type));
}

Status checkPorts(const rt::Graph &floats, const rt::Graph &plan,
                  std::vector<rt::Port> rt::Graph::*ports,
                  std::string_view kind) {
  auto namesOf = [&](const rt::Graph &graph) {
    std::vector<std::string> names;
    for (const rt::Port &port : graph.*ports)
      names.push_back(port.name);
    return names;
  };
  if (namesOf(floats) != namesOf(plan))
    return makeError("its ", kind, "s are ", quoteNames(namesOf(plan)),
                     ", expected ", quoteNames(namesOf(floats)));
  for (size_t i = 0; i < (plan.*ports).size(); ++i) {
    std::string expected = describeTensor(floats, (floats.*ports)[i].tensor);
    std::string found = describeTensor(plan, (plan.*ports)[i].tensor);
    if (found != expected)
      return makeError("its ", kind, " '", (plan.*ports)[i].name, "' is ",
                       found, ", expected ", expected);
  }
  return {};
}

const rt::Tensor *weightsOf(const rt::Graph &graph, const rt::Layer &layer) {
  for (size_t i = 0; i < layer.inputs.size(); ++i)
    if (roleOf(layer, i) == OperandRole::Weights)
      return &graph.tensors[layer.inputs[i]];
  return nullptr;
}

/// What no pass after fusion changes, with `result` as the layer's shape.
std::string describe(const rt::Graph &graph, const rt::Layer &layer,
                     const rt::Shape &result) {
  std::string text(layer.op.name());
  if (!layer.op.kindName().empty())
    text += concat(" ", layer.op.kindName());
  if (Activation activation = layer.op.activation())
    text += concat(" ", toString(activation.kind));
  text += " giving " + rt::formatShape(result);
  if (const rt::Tensor *weights = weightsOf(graph, layer)) {
    rt::Shape shape = weights->shape;
    shape.back() = rt::countWeights(shape.back(), layer.op.weightBits());
    text += " with weights " + rt::formatShape(shape);
  }
  return text;
}

float storedWeight(const rt::Tensor &weights, int64_t index) {
  auto zero = static_cast<float>(weights.quantization.zeroPoint);
  if (weights.type == rt::ElementType::I8)
    return static_cast<float>(weights.values<int8_t>()[index]) - zero;
  if (weights.type == rt::ElementType::I16)
    return static_cast<float>(weights.values<int16_t>()[index]) - zero;
  return weights.type == rt::ElementType::F32 ? weights.values<float>()[index]
                                              : 0;
}

/// Scaling and rounding keep the sign of a weight, unless it is within a few
/// steps of 0; training again changes half of all signs.
bool haveLikeSigns(const rt::Tensor &floats, const rt::Tensor &stored,
                   const rt::Op &op) {
  InputTransform transform = op.inputTransform();
  // Of the factors only the signs matter, and smoothing may have joined them.
  for (float &factor : transform.factors)
    factor = std::copysign(1.0F, factor);
  const float least =
      stored.quantization.empty()
          ? 0
          : 4 * std::sqrt(static_cast<float>(transform.rotation));
  int64_t compared = 0, opposed = 0;
  std::vector<float> row(floats.size() / floats.shape[0]);
  for (int64_t first = 0; first < floats.size(); first += std::ssize(row)) {
    if (op.weightBits() != 0)
      rt::widenBlocks(
          &stored.values<uint8_t>()[first / std::ssize(row) * stored.shape[1]],
          op.weightBits(), row);
    else
      for (int64_t i = 0; i < std::ssize(row); ++i)
        row[i] = storedWeight(stored, first + i);
    quantization::restoreWeights(transform, row);
    for (int64_t i = 0; i < std::ssize(row); ++i) {
      if (std::abs(row[i]) > least) {
        ++compared;
        opposed += (row[i] < 0) != (storedWeight(floats, first + i) < 0);
      }
    }
  }
  return opposed < 4 || opposed * 4 < compared;
}

} // namespace

Status checkSameModel(const rt::Graph &floats, const rt::Graph &plan) {
  TUNE_TRY(checkPorts(floats, plan, &rt::Graph::inputs, "input"));
  TUNE_TRY(checkPorts(floats, plan, &rt::Graph::outputs, "output"));
  std::map<std::string_view, const rt::Layer *> unmatched;
  for (const rt::Layer &layer : plan.layers)
    unmatched[layer.name] = &layer;
  for (const rt::Layer &layer : floats.layers) {
    // A port of another type may have taken the place of a cast.
    if (isConversion(layer) || layer.op.is(OpKind::Cast))
      continue;
    auto match = unmatched.extract(layer.name);
    // Where slices lie, and so how many positions a layer computes, is up to
    // fusion.
    if (!match && layer.op.is(OpKind::Slice))
      continue;
    if (!match)
      return makeError("it has no layer '", layer.name, "'");
    const rt::Layer &other = *match.mapped();
    const rt::Shape &shape = floats.tensors[layer.outputs[0]].shape;
    rt::Shape otherShape = plan.tensors[other.outputs[0]].shape;
    for (size_t axis = 0; axis + 1 < std::min(shape.size(), otherShape.size());
         ++axis)
      if (shape[axis] == 1 && !layer.op.is(OpKind::Conv, OpKind::Pool))
        otherShape[axis] = 1;
    if (const std::string found = describe(plan, other, otherShape),
        expected = describe(floats, layer, shape);
        found != expected)
      return makeError("its layer '", layer.name, "' is ", found, ", expected ",
                       expected);
    if (const rt::Tensor *weights = weightsOf(floats, layer);
        weights && !haveLikeSigns(*weights, *weightsOf(plan, other), other.op))
      return makeError("its layer '", layer.name, "' has other weights");
  }
  for (const auto &[name, layer] : unmatched)
    if (hasWeights(*layer))
      return makeError("it has a further layer '", name, "'");
  return {};
}

} // namespace tune::tuning
