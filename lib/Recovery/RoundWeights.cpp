//===- RoundWeights.cpp - Rounding for the least output error -------------===//

#include "Layers.h"
#include "Patches.h"
#include "Rounder.h"
#include "Samples.h"
#include "tune/Quant/QuantizeLayer.h"
#include "tune/Quant/TransformLayer.h"
#include "tune/Support/Progress.h"

#include <algorithm>
#include <cmath>

namespace tune::recovery {
namespace {

/// Weights make up for each other within blocks of about this many. The work
/// grows with its square.
constexpr int64_t blockSize = 768;

/// preround() leaves out a layer that would take more multiply-accumulates.
constexpr int64_t mostQuickWork = int64_t{1} << 28;
constexpr size_t mostQuickRows = 4096;

/// The grid of one output channel.
struct Grid {
  /// 0 if the channel is left alone.
  float scale;
  /// The magnitude from which the scale follows. No weight may pass it, and the
  /// one that has it must keep it.
  float largest;
  int64_t pinned;
};

std::vector<Grid> findGrids(std::span<const float> weights,
                            const WeightLayout &layout,
                            const rt::Quantization &quantization,
                            float maxStep) {
  auto magnitude = [](float weight) { return std::abs(weight); };
  const float overall = std::abs(std::ranges::max(weights, {}, magnitude));
  std::vector<Grid> grids;
  for (int64_t o = 0; o < layout.outputs; ++o) {
    auto row = weights.subspan(o * layout.depth(), layout.depth());
    auto peak = std::ranges::max_element(row, {}, magnitude);
    float largest = quantization.scales.size() == 1 ? overall : std::abs(*peak);
    // A scale that was widened for the bias depends on all the weights.
    bool isWidened = quantization.scale(o) * maxStep > largest * 1.000001F;
    grids.push_back({isWidened ? 0 : quantization.scale(o), largest,
                     std::abs(*peak) == largest ? peak - row.begin() : -1});
  }
  return grids;
}

/// Rounds the weights to several grids, which share the work on the inputs.
class LayerRounder {
public:
  struct Choice {
    std::vector<float> weights;
    float maxStep;
    std::vector<Grid> grids;
    /// By block and output channel.
    std::vector<std::vector<double>> meanErrors;

    /// What keeps the mean of each output channel.
    std::vector<double> getBiasChange() const {
      std::vector<double> change(grids.size());
      for (const std::vector<double> &ofBlock : meanErrors)
        for (size_t o = 0; o < change.size(); ++o)
          change[o] += ofBlock[o];
      return change;
    }
  };

  LayerRounder(const WeightLayout &layout, Patches patches)
      : layout(layout), patches(std::move(patches)),
        blocks(std::min((layout.depth() + blockSize - 1) / blockSize,
                        layout.groupInputs)) {}

  void add(std::vector<float> weights, const rt::Quantization &quantization,
           int largestWeight) {
    const auto maxStep = static_cast<float>(largestWeight);
    std::vector<Grid> grids = findGrids(weights, layout, quantization, maxStep);
    choices.push_back(
        {std::move(weights), maxStep, std::move(grids),
         std::vector(blocks, std::vector<double>(layout.outputs))});
  }

  Status run(int jobs) {
    return forEachIndex(layout.groups * blocks, jobs, [&](int64_t index) {
      return roundBlock(index / blocks, index % blocks);
    });
  }

  std::vector<Choice> choices;

private:
  Status roundBlock(int64_t group, int64_t block) {
    const int64_t begin = block * layout.groupInputs / blocks;
    const int64_t end = (block + 1) * layout.groupInputs / blocks;
    std::vector<int64_t> offsets;
    for (int64_t c = begin; c < end; ++c)
      for (int64_t tap = 0; tap < layout.taps; ++tap)
        offsets.push_back(tap * layout.groupInputs + c);
    const size_t first = (group * layout.groupInputs + begin) * layout.taps;
    auto covariance = patches.covariance(first, offsets.size());
    TUNE_TRY(covariance);
    Rounder rounder(*covariance, offsets.size(), patches.rows);

    std::vector<float> steps(offsets.size());
    for (auto &[weights, maxStep, grids, meanErrors] : choices) {
      for (int64_t i = 0; i < layout.groupOutputs(); ++i) {
        const int64_t o = group * layout.groupOutputs() + i;
        const Grid &grid = grids[o];
        if (grid.scale == 0)
          continue;
        float *row = &weights[o * layout.depth()];
        for (size_t k = 0; k < steps.size(); ++k)
          steps[k] = row[offsets[k]] / grid.scale;
        size_t pinned =
            std::ranges::find(offsets, grid.pinned) - offsets.begin();
        rounder.round(steps, maxStep, pinned);
        for (size_t k = 0; k < steps.size(); ++k) {
          if (k == pinned)
            continue;
          float &weight = row[offsets[k]];
          float rounded =
              std::clamp(steps[k] * grid.scale, -grid.largest, grid.largest);
          meanErrors[block][o] += (weight - rounded) * patches.means[first + k];
          weight = rounded;
        }
      }
    }
    return {};
  }

  WeightLayout layout;
  Patches patches;
  int64_t blocks;
};

/// Whether it changed the layer.
Result<bool> roundLayer(Model &model, std::span<Walk> walks,
                        const std::string &name, int jobs) {
  auto found = advanceAll(walks, name);
  TUNE_TRY(found);
  std::vector<Walk *> &arrived = *found;
  std::erase_if(arrived, [](Walk *walk) {
    return walk->plan.tensors[walk->layer().inputs[Weights]].type !=
           rt::ElementType::I8;
  });
  if (arrived.empty())
    return false;
  const rt::Graph &plan = arrived[0]->plan;
  const rt::Layer &layer = arrived[0]->layer();
  const InputTransform transform = layer.op.inputTransform();
  Patches patches = gatherPatches(arrived, transform);
  if (patches.rows < 2)
    return false;
  const rt::Graph &graph = model.entries[arrived[0] - walks.data()].graph;
  std::vector<float> weights =
      readOperand(graph, graph.layers[*findLayer(graph, name)], Weights);
  // Weights are rounded as the kernels have them. Quantizing adds `gains` to
  // the bias.
  const size_t depth = transform.factors.size();
  std::vector<double> gains;
  for (size_t at = 0; transform && at < weights.size(); at += depth)
    gains.push_back(quantization::transformWeights(
        transform, std::span(weights).subspan(at, depth)));
  LayerRounder rounder({plan, layer}, std::move(patches));
  rounder.add(std::move(weights),
              plan.tensors[layer.inputs[Weights]].quantization,
              quantization::largestWeight(plan, layer,
                                          model.inputs.front().weightBits));
  TUNE_TRY(rounder.run(jobs));
  LayerRounder::Choice &choice = rounder.choices.front();
  std::vector<double> biasChange = choice.getBiasChange();
  for (size_t o = 0; o < gains.size(); ++o) {
    const auto row = std::span(choice.weights).subspan(o * depth, depth);
    quantization::restoreWeights(transform, row);
    std::vector<float> copy(row.begin(), row.end());
    biasChange[o] += gains[o] - quantization::transformWeights(transform, copy);
  }
  TUNE_TRY(updateLayer(model, walks, name,
                       rt::ownData(std::move(choice.weights)), biasChange));
  return true;
}

/// For the layer that `walks` of the float model stand before. Nothing if its
/// inputs are too few or not finite.
Result<std::optional<quantization::Rounding>>
findRounding(std::span<Walk *const> walks, const InputTransform &transform,
             int jobs) {
  Patches patches = gatherPatches(walks, transform, mostQuickRows);
  if (patches.rows < 2 ||
      !std::ranges::all_of(
          patches.means, [](double mean) { return std::isfinite(mean); }))
    return std::optional<quantization::Rounding>();
  const WeightLayout layout(walks[0]->plan, walks[0]->layer());
  std::vector<float> weights =
      readOperand(walks[0]->plan, walks[0]->layer(), Weights);
  std::vector<float> peaks;
  for (int64_t o = 0; o < layout.outputs; ++o) {
    const auto row =
        std::span(weights).subspan(o * layout.depth(), layout.depth());
    quantization::transformWeights(transform, row);
    peaks.push_back(std::abs(std::ranges::max(
        row, {}, [](float weight) { return std::abs(weight); })));
  }
  LayerRounder rounder(layout, std::move(patches));
  for (int largest : quantization::Rounding::largestWeights) {
    rt::Quantization grid = {peaks};
    for (float &scale : grid.scales) {
      scale /= static_cast<float>(largest);
      scale = std::isnormal(scale) ? scale : 0;
    }
    rounder.add(weights, grid, largest);
  }
  TUNE_TRY(rounder.run(jobs));
  std::vector<int8_t> steps;
  std::vector<float> biasChange;
  for (const LayerRounder::Choice &choice : rounder.choices) {
    for (size_t i = 0; i < weights.size(); ++i) {
      const float scale = choice.grids[i / layout.depth()].scale;
      const float moved =
          scale == 0 ? 0 : (choice.weights[i] - weights[i]) / scale;
      steps.push_back(static_cast<int8_t>(
          std::fmin(std::fmax(std::nearbyint(moved), -INT8_MAX), INT8_MAX)));
    }
    for (double change : choice.getBiasChange())
      biasChange.push_back(static_cast<float>(change));
  }
  return std::optional(
      quantization::Rounding{{.type = rt::ElementType::I8,
                              .shape = {std::ssize(steps)},
                              .data = rt::ownData(std::move(steps))},
                             std::move(biasChange)});
}

} // namespace

Outcome preround(const Model &model, const Options &options) {
  auto set = tuning::SampleSet::open(model.entries, options.data);
  TUNE_TRY(set);
  auto walks = startFloatWalks(*set, splitSamples(*set, model.entries).held,
                               model, options.jobs);
  TUNE_TRY(walks);

  decltype(tuning::PlanInputs::roundings) roundings;
  std::vector<std::string> layers = listUnsharedLayers(model);
  std::erase_if(layers, [&](const std::string &name) {
    return std::ranges::any_of(model.entries, [&](const tuning::Entry &entry) {
      const std::optional<size_t> index = findLayer(entry.graph, name);
      if (!index)
        return false;
      const auto &granularities =
          model.inputs[&entry - model.entries.data()].granularities;
      if (!granularities.empty() &&
          granularities[*index] != tuning::Granularity::Channel)
        return true;
      const rt::Tensor &weights =
          entry.graph.tensors[entry.graph.layers[*index].inputs[Weights]];
      return weights.size() *
                 std::min(weights.size() / weights.shape[0], blockSize) >
             mostQuickWork;
    });
  });
  Progress progress("rounding weights", std::ssize(layers));
  for (const std::string &name : layers) {
    auto arrived = advanceAll(*walks, name);
    TUNE_TRY(arrived);
    std::vector<InputTransform> transforms(arrived->empty() ? 0 : 1);
    if (auto own = model.inputs.front().transforms.find(ownName(name));
        own != model.inputs.front().transforms.end() && !arrived->empty())
      transforms.push_back(own->second);
    for (const InputTransform &transform : transforms) {
      auto rounding = findRounding(*arrived, transform, options.jobs);
      TUNE_TRY(rounding);
      if (*rounding)
        roundings[{ownName(name), static_cast<bool>(transform)}] =
            std::move(**rounding);
    }
    TUNE_TRY(progress.advance());
  }
  if (roundings.empty())
    return std::optional<Model>();
  Model changed = model;
  for (tuning::PlanInputs &inputs : changed.inputs)
    inputs.roundings = roundings;
  return std::optional(std::move(changed));
}

Outcome roundWeights(const Model &given, const Options &options) {
  Model model = given;
  for (tuning::PlanInputs &inputs : model.inputs)
    inputs.roundings.clear();
  std::vector<std::string> layers = listIntegerLayers(model);
  if (layers.empty())
    return std::optional<Model>();
  auto set = tuning::SampleSet::open(model.entries, options.data);
  TUNE_TRY(set);
  auto walks = startWalks(*set, splitSamples(*set, model.entries).held, model,
                          options.jobs);
  TUNE_TRY(walks);

  std::optional<Model> rounded = model;
  bool changed = false;
  Progress progress("rounding weights", std::ssize(layers));
  for (const std::string &name : layers) {
    Result<bool> done = roundLayer(*rounded, *walks, name, options.jobs);
    TUNE_TRY(done);
    changed |= *done;
    TUNE_TRY(progress.advance());
  }
  return changed ? rounded : std::nullopt;
}

} // namespace tune::recovery
