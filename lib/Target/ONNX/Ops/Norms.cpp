//===- Norms.cpp - Normalizations -----------------------------------------===//

#include "OpTable.h"
#include "tune/Target/Import/Composer.h"

#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

namespace tune::importer {
namespace {

Status expectChannels(const Value &input) {
  if (input.shape.size() < 2)
    return makeError("the input has rank ", input.shape.size(),
                     ", expected at least 2");
  if (input.isEmpty())
    return makeError("'", input.name, "' has no elements");
  return {};
}

Status expectVector(const Value &value, int64_t size) {
  if (value.shape != Shape{size})
    return makeError("'", value.name, "' has shape ", formatShape(value.shape),
                     ", expected ", size);
  return {};
}

/// Scales and shifts `input` by vectors along its axis 1.
Term mapChannels(Composer &c, const Term &input, const Value &scale,
                 const Value &shift) {
  TUNE_TRY(input);
  TUNE_TRY(expectVector(scale, input->shape[1]));
  TUNE_TRY(expectVector(shift, input->shape[1]));
  Shape shape(input->shape.size(), 1);
  shape[1] = input->shape[1];
  Term scaled = c.mul(input, c.reshape(scale, shape));
  return c.add(scaled, c.reshape(shift, shape));
}

Term normalize(Composer &c, NormKind kind, float epsilon,
               const std::vector<Term> &operands) {
  return c.apply(op::Norm{kind, epsilon}, operands);
}

Result<Value> importBatchNormalization(Node &node, GraphBuilder &builder) {
  node.ignore("momentum");
  if (node.outputCount > 1 || (node.opset >= 14 && node.flag("training_mode")))
    return makeError(
        "the node is in training mode; export the model for inference");
  if (node.opset < 9 && !node.flag("spatial", true))
    return makeError("'spatial' is 0, expected 1");
  const Value &input = node.input(0);
  TUNE_TRY(expectChannels(input));
  int64_t channels = input.shape[1];
  enum : uint8_t { Gamma = 1, Beta, Mean, Variance };
  std::array<std::vector<double>, Variance + 1> given;
  for (size_t index = Gamma; index <= Variance; ++index) {
    TUNE_ASSIGN(values, node.realsInput(index));
    TUNE_TRY(expectVector(node.input(index), channels));
    given[index] = std::move(values);
  }

  double epsilon = node.real("epsilon", 1e-5F);
  std::vector<double> scales, shifts;
  for (int64_t channel = 0; channel < channels; ++channel) {
    auto at = [&](size_t index) { return given[index][channel]; };
    scales.push_back(at(Gamma) / std::sqrt(at(Variance) + epsilon));
    shifts.push_back(at(Beta) - at(Mean) * scales.back());
  }
  Composer c(builder);
  return c.named(mapChannels(c, input,
                             makeReals(input.type, {channels}, scales),
                             makeReals(input.type, {channels}, shifts)));
}

/// Gives batch x groups x the rest.
Term normalizeGroups(Node &node, Composer &c, int64_t groups) {
  const Value &input = node.input(0);
  if (groups < 1 || input.shape[1] % groups != 0)
    return makeError(input.shape[1], " channels do not divide into ", groups,
                     " groups");
  const Dim batch = input.shape[0];
  return normalize(
      c, NormKind::Layer, node.real("epsilon", 1e-5F),
      {c.reshape(input, {batch, groups, input.size() / batch / groups})});
}

Result<Value> importInstanceNormalization(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_TRY(expectChannels(input));
  Composer c(builder);
  Term normal = normalizeGroups(node, c, input.shape[1]);
  return c.named(mapChannels(c, c.reshape(normal, input.shape), node.input(1),
                             node.input(2)));
}

/// Statistics are taken in the input's type, whichever float is asked for.
Status checkStashType(Node &node) {
  enum : uint8_t { Float = 1, Float16 = 10, Double = 11, BFloat16 = 16 };
  int64_t type = node.integer("stash_type", Float);
  if (type != Float && type != Float16 && type != Double && type != BFloat16)
    return makeError("'stash_type' is ", type, ", expected a float type");
  return {};
}

Result<Value> importGroupNormalization(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0), &scale = node.input(1),
              &shift = node.input(2);
  TUNE_TRY(expectChannels(input));
  Composer c(builder);
  Term normal = normalizeGroups(node, c, node.integer("num_groups", 0));
  if (node.opset < 21)
    return c.reshape(c.named(mapChannels(c, normal, scale, shift)),
                     input.shape);
  TUNE_TRY(checkStashType(node));
  return c.named(mapChannels(c, c.reshape(normal, input.shape), scale, shift));
}

/// Gives the outputs Mean and InvStdDev, if the node has them.
Status addStatistics(Node &node, GraphBuilder &builder, int64_t firstAxis,
                     float epsilon) {
  if (!node.hasOutput(1) && !node.hasOutput(2))
    return {};
  const Value &input = node.input(0);
  Ints axes(input.shape.size() - firstAxis);
  std::iota(axes.begin(), axes.end(), firstAxis);
  Composer c(builder);
  builder.setTarget(node.outputName(node.hasOutput(1) ? 1 : 2));
  Term mean = c.reduce(ReduceKind::Mean, input, axes);
  if (node.hasOutput(1))
    mean = c.named(mean);
  TUNE_TRY(mean);
  node.setOutput(1, *mean);
  if (!node.hasOutput(2))
    return {};
  builder.setTarget(node.outputName(2));
  Term variance =
      c.reduce(ReduceKind::Mean, c.pow(c.sub(input, mean), 2), axes);
  Term inverse = c.named(c.pow(c.add(variance, makeScalar(epsilon)), -0.5F));
  TUNE_TRY(inverse);
  node.setOutput(2, *inverse);
  return {};
}

/// LayerNormalization and RMSNormalization.
Result<Value> normalizeLastAxes(Node &node, GraphBuilder &builder,
                                NormKind kind) {
  const Value &input = node.input(0);
  Result<int64_t> axis =
      normalizeAxis(node.integer("axis", -1), input.shape.size());
  TUNE_TRY(axis);
  TUNE_TRY(checkStashType(node));
  if (!node.hasOutput(0))
    return makeError("output 0 has no name");
  float epsilon = node.real("epsilon", 1e-5F);
  Shape inner(input.shape.begin() + *axis, input.shape.end());
  Shape rows(input.shape.begin(), input.shape.begin() + *axis);
  rows.push_back(countElements(inner));

  std::vector<Value> parameters = {node.input(1)};
  if (const Value *shift =
          kind == NormKind::Layer ? node.optionalInput(2) : nullptr)
    parameters.push_back(*shift);
  bool fitsLayer = std::ranges::all_of(parameters, [&](const Value &value) {
    return value.size() == rows.back() && value.shape.size() >= inner.size() &&
           value.shape.size() <= input.shape.size() &&
           std::equal(inner.rbegin(), inner.rend(), value.shape.rbegin());
  });

  Composer c(builder);
  std::vector<Term> operands = {c.reshape(input, rows)};
  for (size_t i = 0; fitsLayer && i < parameters.size(); ++i)
    operands.push_back(c.reshape(parameters[i], {rows.back()}));
  Term result = normalize(c, kind, epsilon, operands);
  if (fitsLayer) {
    result = c.reshape(c.named(result), input.shape);
  } else {
    result = c.mul(c.reshape(result, input.shape), parameters[0]);
    result =
        c.named(parameters.size() > 1 ? c.add(result, parameters[1]) : result);
  }
  TUNE_TRY(result);
  if (result->shape != input.shape)
    return makeError("the scale or bias does not broadcast to ",
                     formatShape(input.shape));
  if (kind == NormKind::Layer)
    TUNE_TRY(addStatistics(node, builder, *axis, epsilon));
  return result;
}

/// A vector of zeros stays so.
Result<Value> importLpNormalization(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  Result<int64_t> axis =
      normalizeAxis(node.integer("axis", -1), input.shape.size());
  TUNE_TRY(axis);
  int64_t power = node.integer("p", 2);
  if (power != 1 && power != 2)
    return makeError("'p' is ", power, ", expected 1 or 2");
  Composer c(builder);
  if (power == 1) {
    Term sum = c.reduce(ReduceKind::Sum, c.math(MathKind::Abs, input), {*axis});
    return c.named(
        c.div(input, c.binary(BinaryKind::Max, sum, makeScalar(FLT_MIN))));
  }
  Ints order(input.shape.size());
  std::iota(order.begin(), order.end(), 0);
  Ints back = order;
  std::rotate(order.begin() + *axis, order.begin() + *axis + 1, order.end());
  std::rotate(back.begin() + *axis, back.end() - 1, back.end());
  int64_t size = input.shape[*axis];
  TUNE_TRY(checkFoldedShape({size}));
  double factor = input.type == rt::ElementType::F64
                      ? 1 / std::sqrt(static_cast<double>(size))
                      : 1 / std::sqrt(static_cast<float>(size));
  Value scale = makeReals(input.type, {size}, std::vector(size, factor));
  Term normal =
      normalize(c, NormKind::Rms, FLT_MIN, {c.transpose(input, order), scale});
  return c.transpose(c.named(normal), back);
}

Result<Value> importMeanVarianceNormalization(Node &node,
                                              GraphBuilder &builder) {
  const Value &input = node.input(0);
  Result<Ints> axes = normalizeAxes(
      node.attribute<Ints>("axes").value_or(Ints{0, 2, 3}), input.shape.size());
  TUNE_TRY(axes);
  if (axes->empty()) {
    axes->resize(input.shape.size());
    std::iota(axes->begin(), axes->end(), 0);
  }
  float epsilon = node.opset >= 29 ? node.real("epsilon", 1e-9F) : 1e-9F;
  Composer c(builder);
  Term centered = c.sub(input, c.reduce(ReduceKind::Mean, input, *axes));
  Term deviation = c.math(
      MathKind::Sqrt, c.reduce(ReduceKind::Mean, c.pow(centered, 2), *axes));
  return c.named(c.div(centered, c.add(deviation, makeScalar(epsilon))));
}

Result<Value> importLrn(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_TRY(expectChannels(input));
  int64_t size = node.integer("size", 0), channels = input.shape[1];
  if (size < 1)
    return makeError("'size' is ", size, ", expected at least 1");
  TUNE_TRY(checkFoldedShape({channels, size}));
  float weight = node.real("alpha", 1e-4F) / static_cast<float>(size);
  Ints indices;
  std::vector<float> weights;
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t tap = 0; tap < size; ++tap) {
      int64_t index = channel - (size - 1) / 2 + tap;
      indices.push_back(std::clamp<int64_t>(index, 0, channels - 1));
      weights.push_back(indices.back() == index ? weight : 0);
    }
  }
  Composer c(builder);
  Term sum = c.interpolate(c.pow(input, 2), 1, channels, indices, weights);
  Term base = c.add(sum, makeScalar(node.real("bias", 1)));
  return c.named(c.div(input, c.pow(base, node.real("beta", 0.75F))));
}

} // namespace

void addNormOps(OpTable &table) {
  table["BatchNormalization"] = {5, importBatchNormalization, oldestOpset,
                                 "Inference mode, with constant parameters"};
  table["GroupNormalization"] = {3, importGroupNormalization, 18};
  table["InstanceNormalization"] = {3, importInstanceNormalization};
  table["LRN"] = {1, importLrn};
  table["LayerNormalization"] = {2,
                                 [](Node &n, GraphBuilder &b) {
                                   return normalizeLastAxes(n, b,
                                                            NormKind::Layer);
                                 },
                                 17};
  table["LpNormalization"] = {1, importLpNormalization};
  table["MeanVarianceNormalization"] = {1, importMeanVarianceNormalization, 9};
  table["RMSNormalization"] = {2,
                               [](Node &n, GraphBuilder &b) {
                                 return normalizeLastAxes(n, b, NormKind::Rms);
                               },
                               23};
}

} // namespace tune::importer
