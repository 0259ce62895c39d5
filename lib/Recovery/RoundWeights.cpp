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

class LayerRounder {
public:
  LayerRounder(std::vector<float> floats, const Walk &walk,
               const rt::Layer &layer, Patches patches, int weightBits)
      : weights(std::move(floats)), layout(walk.plan, layer),
        maxStep(static_cast<float>(
            quantization::largestWeight(walk.plan, layer, weightBits))),
        grids(findGrids(weights, layout,
                        walk.plan.tensors[layer.inputs[Weights]].quantization,
                        maxStep)),
        patches(std::move(patches)),
        blocks(std::min((layout.depth() + blockSize - 1) / blockSize,
                        layout.groupInputs)),
        meanErrors(blocks, std::vector<double>(layout.outputs)) {}

  Status run(int jobs) {
    return forEachIndex(layout.groups * blocks, jobs, [&](int64_t index) {
      return roundBlock(index / blocks, index % blocks);
    });
  }

  /// What keeps the mean of each output channel.
  std::vector<double> getBiasChange() const {
    std::vector<double> change(layout.outputs);
    for (const std::vector<double> &ofBlock : meanErrors)
      for (size_t o = 0; o < change.size(); ++o)
        change[o] += ofBlock[o];
    return change;
  }

  std::vector<float> weights;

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
    for (int64_t i = 0; i < layout.groupOutputs(); ++i) {
      const int64_t o = group * layout.groupOutputs() + i;
      const Grid &grid = grids[o];
      if (grid.scale == 0)
        continue;
      float *row = &weights[o * layout.depth()];
      for (size_t k = 0; k < steps.size(); ++k)
        steps[k] = row[offsets[k]] / grid.scale;
      size_t pinned = std::ranges::find(offsets, grid.pinned) - offsets.begin();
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
    return {};
  }

  WeightLayout layout;
  float maxStep;
  std::vector<Grid> grids;
  Patches patches;
  int64_t blocks;
  std::vector<std::vector<double>> meanErrors;
};

/// Whether it changed the layer.
Result<bool> roundLayer(Model &model, std::span<Walk> walks,
                        const std::string &name, int jobs) {
  std::vector<Walk *> arrived;
  for (Walk &walk : walks) {
    Result<bool> found = walk.advanceTo(name);
    TUNE_TRY(found);
    if (*found && walk.plan.tensors[walk.layer().inputs[Weights]].type ==
                      rt::ElementType::I8)
      arrived.push_back(&walk);
  }
  Patches patches = arrived.empty() ? Patches() : gatherPatches(arrived);
  if (patches.rows < 2)
    return false;
  const rt::Graph &graph = model.entries[arrived[0] - walks.data()].graph;
  std::vector<float> weights =
      readOperand(graph, graph.layers[*findLayer(graph, name)], Weights);
  // Weights are rounded as the kernels have them. Quantizing adds `gains` to
  // the bias.
  const InputTransform transform = arrived[0]->layer().op.inputTransform();
  const size_t depth = transform.factors.size();
  std::vector<double> gains;
  for (size_t at = 0; transform && at < weights.size(); at += depth)
    gains.push_back(quantization::transformWeights(
        transform, std::span(weights).subspan(at, depth)));
  LayerRounder rounder(std::move(weights), *arrived[0], arrived[0]->layer(),
                       std::move(patches), model.inputs.front().weightBits);
  TUNE_TRY(rounder.run(jobs));
  std::vector<double> biasChange = rounder.getBiasChange();
  for (size_t o = 0; o < gains.size(); ++o) {
    const auto row = std::span(rounder.weights).subspan(o * depth, depth);
    quantization::restoreWeights(transform, row);
    std::vector<float> copy(row.begin(), row.end());
    biasChange[o] += gains[o] - quantization::transformWeights(transform, copy);
  }
  TUNE_TRY(updateLayer(model, walks, name,
                       rt::ownData(std::move(rounder.weights)), biasChange));
  return true;
}

} // namespace

Outcome roundWeights(const Model &model, const Options &options) {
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
