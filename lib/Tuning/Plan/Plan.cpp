//===- Plan.cpp - A float graph at given precisions -----------------------===//

#include "tune/Tuning/Plan/Plan.h"

#include "tune/Quant/QuantizeLayer.h"
#include "tune/Quant/RestoreLayer.h"
#include "tune/Runtime/Routines.h"
#include "tune/Tuning/Plan/Candidates.h"

namespace tune::tuning {
namespace {

std::span<const float> importanceOf(const rt::Layer &layer,
                                    const PlanInputs &inputs) {
  const auto found = inputs.importances.find(layer.name);
  return found == inputs.importances.end() ? std::span<const float>()
                                           : found->second;
}

class PlanBuilder {
public:
  PlanBuilder(const rt::Graph &floats,
              std::span<const rt::Precision> precisions,
              const PlanInputs &inputs, const Parameters &parameters)
      : floats(floats), precisions(precisions), inputs(inputs),
        parameters(parameters),
        storage(planStorage(floats, precisions, inputs.sources, inputs.target)),
        plan(floats) {
    plan.layers.clear();
    plan.calls.clear();
  }

  Result<rt::Graph> build() {
    for (const rt::Port &port : floats.inputs) {
      TUNE_TRY(define(port.tensor));
      TUNE_TRY(convert(port.tensor));
    }
    size_t unconverted = 0;
    for (size_t i = 0; i < floats.layers.size(); ++i) {
      rt::Layer layer = floats.layers[i];
      rt::TensorId result = layer.outputs[0];
      for (size_t operand = 0; operand < layer.inputs.size(); ++operand)
        layer.inputs[operand] = find(
            layer.inputs[operand], roleOf(layer, operand) == OperandRole::Plain
                                       ? rt::ElementType::F32
                                       : rt::activationType(precisions[i]));
      size_t position = plan.layers.size();
      plan.layers.push_back(std::move(layer));
      TUNE_TRY(define(result));
      if (precisions[i] != rt::Precision::F32)
        TUNE_TRY(quantize(plan.layers[position], i));
      // Siblings stay together, so that one routine can run them.
      if (size_t count = i + 2 - unconverted;
          count > rt::maxLayersPerCall ||
          !areSiblings(floats, unconverted, count))
        for (; unconverted <= i; ++unconverted)
          for (rt::TensorId id : floats.layers[unconverted].outputs)
            TUNE_TRY(convert(id));
    }
    for (rt::Port &port : plan.outputs)
      port.tensor = find(port.tensor, rt::ElementType::F32);
    return std::move(plan);
  }

private:
  /// A quantized table follows weights in blocks that are tied to it, so that
  /// the two stay one constant.
  Status quantize(rt::Layer &layer, size_t index) {
    if (layer.op.is(OpKind::Gather) && infoOf(precisions[index]).scalesRows())
      for (size_t tied : findSharers(floats, index, 0))
        if (const rt::Layer &product = floats.layers[tied];
            hasWeights(product) && infoOf(precisions[tied]).blockBits > 0)
          return quantization::quantizeLayer(
              plan, layer, precisions[tied], Granularity::Channel,
              inputs.weightBits, importanceOf(product, inputs));
    return quantizeInPlan(plan, layer, index, precisions[index], inputs);
  }

  Result<rt::Tensor> retype(rt::TensorId id, rt::ElementType type) const {
    rt::Tensor tensor = floats.tensors[id];
    if (type == rt::ElementType::F32)
      return tensor;
    tensor.type = type;
    tensor.quantization = parameters.at(type)[id];
    if (tensor.quantization.empty())
      return makeError("tensor '", tensor.name,
                       "' has no scale; run tune-attach-qparams first");
    return tensor;
  }

  /// Gives a tensor its type.
  Status define(rt::TensorId id) {
    Result<rt::Tensor> stored = retype(id, storage[id].type);
    TUNE_TRY(stored);
    plan.tensors[id] = std::move(*stored);
    return {};
  }

  /// Appends a tensor's conversions.
  Status convert(rt::TensorId id) {
    std::set<rt::ElementType> types = storage[id].copies;
    rt::TensorId from = id;
    if (storage[id].passesThroughU8) {
      TUNE_TRY(addCopy(id, id, rt::ElementType::U8));
      types.erase(rt::ElementType::U8);
      from = find(id, rt::ElementType::U8);
    }
    for (rt::ElementType type : types)
      TUNE_TRY(addCopy(id, from, type));
    return {};
  }

  Status addCopy(rt::TensorId id, rt::TensorId from, rt::ElementType type) {
    Result<rt::Tensor> copy = retype(id, type);
    TUNE_TRY(copy);
    rt::TensorId result = copies[{id, type}] = plan.addTensor(*copy);
    plan.layers.push_back(makeConversion(plan, from, result));
    plan.tensors[result].name = plan.layers.back().name;
    return {};
  }

  rt::TensorId find(rt::TensorId id, rt::ElementType type) const {
    auto copy = copies.find({id, type});
    return copy == copies.end() ? id : copy->second;
  }

  const rt::Graph &floats;
  std::span<const rt::Precision> precisions;
  const PlanInputs &inputs;
  const Parameters &parameters;
  std::vector<Storage> storage;
  rt::Graph plan;
  std::map<std::pair<rt::TensorId, rt::ElementType>, rt::TensorId> copies;
};

bool isIdentity(const InputTransform &transform) {
  return transform.rotation == 1 &&
         std::ranges::all_of(transform.factors,
                             [](float x) { return x == 1; }) &&
         std::ranges::all_of(transform.offsets, [](float x) { return x == 0; });
}

} // namespace

Status quantizeInPlan(rt::Graph &plan, rt::Layer &layer, size_t index,
                      rt::Precision precision, const PlanInputs &inputs) {
  const size_t known = plan.tensors.size();
  if (auto found = inputs.transforms.find(layer.name);
      found != inputs.transforms.end() &&
      infoOf(precision).scaling == rt::Scaling::PerRow &&
      !isIdentity(found->second))
    TUNE_TRY(quantization::transformLayer(plan, layer, found->second));
  const Granularity granularity = inputs.granularities.empty()
                                      ? Granularity::Channel
                                      : inputs.granularities[index];
  if (auto found = inputs.roundings.find(
          {layer.name, static_cast<bool>(layer.op.inputTransform())});
      found != inputs.roundings.end() &&
      infoOf(precision).weights == rt::ElementType::I8 &&
      granularity == Granularity::Channel) {
    layer.precision = precision;
    TUNE_TRY(quantization::moveWeights(
        plan, layer, found->second,
        quantization::largestWeight(plan, layer, inputs.weightBits) <
            INT8_MAX));
  }
  const size_t prepared = plan.tensors.size();
  TUNE_TRY(
      infoOf(precision).blockBits > 0
          ? quantization::quantizeLayer(plan, layer, precision, granularity,
                                        inputs.weightBits,
                                        importanceOf(layer, inputs))
          : quantization::restoreLayer(
                plan, layer, precision,
                inputs.sources.empty()
                    ? quantization::SourceConstants()
                    : inputs.sources[layer.outputs[0]].constants,
                granularity, inputs.weightBits,
                findLeastScale(inputs.target, rt::activationType(precision))));
  // Lets go of the float weights that were made on the way.
  for (size_t id = known; id < prepared; ++id)
    if (rt::Tensor &tensor = plan.tensors[id];
        std::ranges::count(layer.inputs, id) == 0)
      tensor = {
          tensor.name, tensor.type, {}, {}, rt::ownData(std::vector{0.0F})};
  return {};
}

Result<rt::Graph> buildPlan(const rt::Graph &floats,
                            std::span<const rt::Precision> precisions,
                            const PlanInputs &inputs) {
  return buildPlan(floats, precisions, inputs,
                   chooseParameters(floats, precisions, inputs));
}

Result<rt::Graph> buildPlan(const rt::Graph &floats,
                            std::span<const rt::Precision> precisions,
                            const PlanInputs &inputs,
                            const Parameters &parameters) {
  return PlanBuilder(floats, precisions, inputs, parameters).build();
}

Result<std::vector<rt::Precision>>
choosePlainPrecisions(const rt::Graph &floats, const PlanInputs &inputs,
                      rt::Precision precision) {
  Result<Candidates> candidates =
      listCandidates(floats, inputs, {precision}, Pins(floats.layers.size()));
  TUNE_TRY(candidates);
  std::vector<rt::Precision> precisions;
  for (const LayerCandidates &layer : *candidates)
    precisions.push_back(layer.members().front());
  return precisions;
}

} // namespace tune::tuning
