//===- Rescaling.cpp - Changing the units of channels ---------------------===//

#include "Rescaling.h"

#include "Samples.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Solver/RangeEstimator.h"
#include "tune/Tuning/Analysis/Rescaled.h"

#include <algorithm>
#include <cmath>

namespace tune::recovery {
namespace {

struct Constants {
  std::shared_ptr<const void> weights;
  /// Null if there is still no bias.
  std::shared_ptr<const void> bias;
};

bool isFinite(std::span<const float> values) {
  return std::ranges::all_of(values,
                             [](float value) { return std::isfinite(value); });
}

std::optional<Constants> changeConstants(const rt::Graph &graph,
                                         const rt::Layer &layer,
                                         const Rescaling::Change &change) {
  std::vector<float> weights = readOperand(graph, layer, Weights, 1);
  std::vector<float> bias = readOperand(graph, layer, Bias);
  const Affine &input = change.input;
  const size_t depth = weights.size() / bias.size();
  for (size_t o = 0; o < bias.size(); ++o) {
    std::span<float> row = std::span(weights).subspan(o * depth, depth);
    double sum = double{bias[o]} - change.output.shift(o);
    if (!input.scales.empty()) {
      WeightLayout layout(graph, layer);
      const size_t first = layout.firstInput(static_cast<int64_t>(o));
      for (size_t start = 0; start < depth; start += layout.groupInputs) {
        for (int64_t c = 0; c < layout.groupInputs; ++c) {
          sum += double{row[start + c]} * input.shift(first + c);
          row[start + c] *= input.scales[first + c];
        }
      }
    }
    const float scale = change.output.scale(o);
    for (float &weight : row)
      weight /= scale;
    bias[o] = static_cast<float>(sum / scale);
  }
  if (!isFinite(weights) || !isFinite(bias))
    return std::nullopt;
  bool hasBias = layer.inputs[Bias] != rt::noTensor || !input.shifts.empty() ||
                 !change.output.shifts.empty();
  return Constants{rt::ownData(std::move(weights)),
                   hasBias ? rt::ownData(std::move(bias)) : nullptr};
}

/// Lets entry points that share a layer's constants share the new ones.
using ConstantCache =
    std::map<std::tuple<std::string, const void *, const void *>, Constants>;

bool changeLayer(rt::Graph &graph, rt::Layer &layer, Rescaling::Change change,
                 ConstantCache &cache) {
  if (!isHomogeneous(layer) && !change.output.scales.empty()) {
    std::vector<float> factors = std::exchange(change.output, {}).scales;
    std::span<const float> before = layer.op.outputFactors();
    factors.resize(countChannels(graph.tensors[layer.outputs[0]]));
    for (size_t c = 0; c < factors.size(); ++c)
      factors[c] = (before.empty() ? 1 : before[c]) / factors[c];
    layer.op.setOutputFactors(std::move(factors));
  }
  auto dataOf = [&](Operand operand) {
    rt::TensorId id = layer.inputs[operand];
    return id == rt::noTensor ? nullptr : graph.tensors[id].data.get();
  };
  Constants &constants =
      cache[{tuning::sharedName(layer), dataOf(Weights), dataOf(Bias)}];
  if (!constants.weights) {
    std::optional<Constants> changed = changeConstants(graph, layer, change);
    if (!changed)
      return false;
    constants = std::move(*changed);
  }
  writeOperand(graph, layer, Weights, constants.weights);
  if (constants.bias)
    writeOperand(graph, layer, Bias, constants.bias);
  return true;
}

/// Puts a layer that divides `input` by `scales` at `position`.
rt::TensorId insertMultiplication(Model &model, size_t entry, size_t position,
                                  rt::TensorId input,
                                  std::vector<float> scales) {
  rt::Graph &graph = model.entries[entry].graph;
  rt::Tensor result = graph.tensors[input];
  result.name = nameMultiplication(nameTensors(graph)[input]);
  rt::Shape shape(result.shape.size(), 1);
  shape.back() = result.shape.back();
  for (float &scale : scales)
    scale = 1 / scale;
  rt::TensorId factors = graph.addTensor({result.name + ".rhs",
                                          rt::ElementType::F32,
                                          shape,
                                          {},
                                          rt::ownData(std::move(scales))});
  rt::TensorId output = graph.addTensor(result);

  auto insert = [&](auto &list, auto value) {
    list.insert(list.begin() + static_cast<ptrdiff_t>(position), value);
  };
  insert(graph.layers, rt::Layer{result.name,
                                 op::Binary{BinaryKind::Mul},
                                 rt::Precision::F32,
                                 {input, factors},
                                 {output}});
  insert(model.precisions[entry], rt::Precision::F32);
  if (auto &granularities = model.inputs[entry].granularities;
      !granularities.empty())
    insert(granularities, granularities[position]);
  return output;
}

/// The last place before layer `first` whose results the other readers of its
/// input see too. That is outside a block that they are not in.
size_t findSharedPlace(const rt::Graph &graph, size_t first) {
  const tuning::TensorFlow use =
      tuning::analyzeDataflow(graph)[graph.layers[first].inputs[Input]];
  const std::vector<rt::Scope> scopes = rt::listScopes(graph);
  for (size_t i = use.writer ? *use.writer + 1 : 0; i < first; ++i)
    if (const std::optional<size_t> end = scopes[i].partner;
        end > first && end < use.readers.back())
      return i;
  return first;
}

void insertMultiplications(Model &model, size_t entry,
                           const Rescaling &rescaling) {
  std::vector<rt::Layer> &layers = model.entries[entry].graph.layers;
  std::map<rt::TensorId, rt::TensorId> products;
  for (size_t i = 0; i < layers.size(); ++i) {
    std::string name = tuning::sharedName(layers[i]);
    if (!rescaling.multiplied.contains(name))
      continue;
    rt::TensorId input = layers[i].inputs[Input];
    if (!products.contains(input))
      products[input] = insertMultiplication(
          model, entry, findSharedPlace(model.entries[entry].graph, i++), input,
          rescaling.layers.at(name).input.scales);
    layers[i].inputs[Input] = products[input];
  }
}

/// `auto` chose while outliers made clipping pay. Once they are evened out,
/// every channel reaches the end of the range, and clipping mostly does harm.
tuning::CalibrationNotes clipLess(tuning::CalibrationNotes notes,
                                  const std::set<std::string> &tensors) {
  if (notes.methods.method != solver::autoMethod)
    return notes;
  for (const std::string &name : tensors)
    if (const std::string &method = notes.methods.of(name);
        method != "minmax" && method != "mse:clip-weight=16")
      notes.methods.tensors[name] = "mse:clip-weight=4";
  return notes;
}

} // namespace

void Rescaling::set(const Group &group, const Affine &affine) {
  for (const std::string &name : group.writers)
    layers[name].output = affine;
  for (const std::string &name : group.readers)
    layers[name].input = affine;
  tensors.insert(group.tensors.begin(), group.tensors.end());
}

bool hasGivenRange(const Group &group, const Options &options) {
  auto isGiven = [&](const std::string &name) {
    return options.calibration.isGiven(ownName(name));
  };
  return std::ranges::any_of(group.tensors, isGiven) ||
         std::ranges::any_of(group.rounded, isGiven);
}

std::string nameMultiplication(const std::string &tensor) {
  return concat(ownName(tensor), tuning::smoothingSuffix);
}

std::optional<Model> applyRescaling(Model model, const Rescaling &rescaling) {
  ConstantCache cache;
  for (size_t entry = 0; entry < model.entries.size(); ++entry) {
    rt::Graph &graph = model.entries[entry].graph;
    for (rt::Layer &layer : graph.layers) {
      std::string name = tuning::sharedName(layer);
      if (auto change = rescaling.layers.find(name);
          change != rescaling.layers.end() &&
          !changeLayer(graph, layer, change->second, cache))
        return std::nullopt;
      // What a transform gives stays the same.
      auto transform = model.inputs[entry].transforms.find(layer.name);
      if (transform != model.inputs[entry].transforms.end() &&
          rescaling.layers.contains(name)) {
        const Affine &input = rescaling.layers.at(name).input;
        auto &[rotation, factors, offsets] = transform->second;
        for (size_t c = 0; c < factors.size(); ++c) {
          offsets[c] += factors[c] * input.shift(c);
          factors[c] *= input.scale(c);
        }
      }
      if (rescaling.tensors.contains(name))
        graph.tensors[layer.outputs[0]].name =
            concat(layer.name, tuning::rescaledSuffix);
    }
    insertMultiplications(model, entry, rescaling);
  }
  coverNewTensors(model);
  return model;
}

Outcome rescale(const Model &model, const Rescaling &rescaling,
                const Options &options) {
  std::optional<Model> changed;
  if (!rescaling.layers.empty())
    changed = applyRescaling(model, rescaling);
  if (!changed)
    return changed;
  std::set<std::string> names;
  for (const tuning::Entry &entry : changed->entries)
    for (const rt::Layer &layer : entry.graph.layers)
      if (tuning::isSmoothing(layer) ||
          rescaling.tensors.contains(tuning::sharedName(layer)))
        names.insert(layer.name);
  // A range that an estimator has clipped does not follow from the old one.
  TUNE_TRY(tuning::recalibrate(
      changed->entries, options.data, clipLess(options.calibration, names),
      std::vector(names.begin(), names.end()), countSamples(model.entries),
      options.jobs, changed->inputs));
  return changed;
}

} // namespace tune::recovery
