//===- Layers.cpp - Reading and editing layers with weights ---------------===//

#include "Layers.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tune::recovery {

std::vector<std::string> nameTensors(const rt::Graph &graph) {
  std::vector<std::string> names(graph.tensors.size());
  for (const rt::Port &port : graph.inputs)
    names[port.tensor] = "input " + port.name;
  for (const rt::Layer &layer : graph.layers)
    for (size_t i = 0; i < layer.outputs.size(); ++i)
      names[layer.outputs[i]] =
          concat(layer.op.name(), " ", layer.resultName(i));
  return names;
}

std::string ownName(const std::string &shared) {
  return shared.substr(shared.find(' ') + 1);
}

int64_t countChannels(const rt::Tensor &tensor) {
  return tensor.shape.empty() ? 1 : tensor.shape.back();
}

bool isHomogeneous(const rt::Layer &layer) {
  if (layer.op.is(ActivationKind::Clamp))
    return std::ranges::all_of(layer.op.activation().args, [](float bound) {
      return bound == 0 || std::abs(bound) >= FLT_MAX;
    });
  return layer.op.is(ActivationKind::None, ActivationKind::LeakyRelu);
}

bool isRectified(const rt::Layer &layer) {
  return layer.op.is(ActivationKind::Clamp) &&
         layer.op.activation().args[0] == 0;
}

bool hasConstantParameters(const rt::Graph &graph, const rt::Layer &layer) {
  return std::ranges::all_of(std::array{Weights, Bias}, [&](Operand operand) {
    rt::TensorId id = layer.inputs[operand];
    return id == rt::noTensor || graph.tensors[id].isConstant();
  });
}

WeightLayout::WeightLayout(const rt::Graph &graph, const rt::Layer &layer) {
  const rt::Tensor &weights = graph.tensors[layer.inputs[Weights]];
  outputs = weights.shape.front();
  groupInputs = weights.shape.back();
  taps = weights.size() / (outputs * groupInputs);
  groups = countChannels(graph.tensors[layer.inputs[Input]]) / groupInputs;
}

std::vector<float> readOperand(const rt::Graph &graph, const rt::Layer &layer,
                               Operand operand, float fill) {
  std::vector<float> values;
  if (rt::TensorId id = layer.inputs[operand]; id != rt::noTensor) {
    std::span<const float> stored = graph.tensors[id].values<float>();
    values.assign(stored.begin(), stored.end());
  } else {
    values.assign(countChannels(graph.tensors[layer.outputs[0]]), fill);
  }
  return values;
}

void writeOperand(rt::Graph &graph, rt::Layer &layer, Operand operand,
                  std::shared_ptr<const void> floats) {
  rt::TensorId &id = layer.inputs[operand];
  rt::Shape shape =
      id == rt::noTensor
          ? rt::Shape{countChannels(graph.tensors[layer.outputs[0]])}
          : graph.tensors[id].shape;
  id = graph.addTensor(
      {concat(layer.name, ".", layer.op.info().operandAt(operand).name),
       rt::ElementType::F32,
       std::move(shape),
       {},
       std::move(floats)});
}

std::optional<size_t> findLayer(const rt::Graph &graph,
                                const std::string &sharedName) {
  for (size_t i = 0; i < graph.layers.size(); ++i)
    if (sharedName.ends_with(graph.layers[i].name) &&
        tuning::sharedName(graph.layers[i]) == sharedName)
      return i;
  return std::nullopt;
}

bool sharesWeights(const Model &model, const std::string &sharedName) {
  return std::ranges::any_of(model.entries, [&](const tuning::Entry &entry) {
    const std::optional<size_t> index = findLayer(entry.graph, sharedName);
    return index && tuning::hasWeights(entry.graph.layers[*index]) &&
           !tuning::findSharers(entry.graph, *index, Weights).empty();
  });
}

tuning::Granularity granularityOf(const tuning::PlanInputs &inputs,
                                  size_t layer) {
  return inputs.granularities.empty() ? tuning::Granularity::Channel
                                      : inputs.granularities[layer];
}

void coverNewTensors(Model &model) {
  for (size_t entry = 0; entry < model.entries.size(); ++entry) {
    size_t count = model.entries[entry].graph.tensors.size();
    tuning::PlanInputs &inputs = model.inputs[entry];
    inputs.ranges.resize(count);
    inputs.wideRanges.resize(count);
    if (!inputs.sources.empty())
      inputs.sources.resize(count);
  }
}

Result<std::vector<rt::Graph>> buildPlans(const Model &model) {
  std::vector<rt::Graph> plans;
  for (size_t entry = 0; entry < model.entries.size(); ++entry) {
    Result<rt::Graph> plan =
        tuning::buildPlan(model.entries[entry].graph, model.precisions[entry],
                          model.inputs[entry]);
    TUNE_TRY(plan);
    plans.push_back(std::move(*plan));
  }
  return plans;
}

} // namespace tune::recovery
