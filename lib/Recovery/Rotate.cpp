//===- Rotate.cpp - Input transforms for rows that are scaled at run time -===//
//
// A row's u8 scale follows its largest channel, and a channel's i8 scale its
// largest weight. Factors for each channel balance the two (SmoothQuant), and a
// Hadamard rotation spreads what still sticks out over a block (QuaRot). Either
// can also do harm, so candidates are ranked by their noise on sampled rows.
//
//===----------------------------------------------------------------------===//

#include "Layers.h"
#include "Patches.h"
#include "Samples.h"
#include "tune/Quant/TransformLayer.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Analysis/Dataflow.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tune::recovery {
namespace {

constexpr size_t mostRows = 1024, mostJudgedRows = 256, mostJudgedChannels = 48;
/// A rotation costs time, so it must leave at most this share of the noise.
constexpr double worthARotation = 0.85;
/// Bias correction removes most of what rounded weights make of a mean.
constexpr float keptOfMean = 0.3F;

using Rows = std::vector<std::vector<float>>;

/// The layers that read one tensor. They share a transform, so that one routine
/// can run them.
struct Readers {
  std::vector<std::string> names;
  /// Whether the weights of one are also a table, and so must stay as they are.
  bool isTied = false;
  /// For each input channel, the sum of its squared weights. Each reader counts
  /// alike.
  std::vector<double> energies;
  /// Some output channels, which stand for all.
  Rows weights;

  void add(const rt::Graph &graph, const rt::Layer &layer) {
    names.push_back(layer.name);
    // Weights that are shared stay so.
    for (size_t index :
         tuning::findSharers(graph, &layer - graph.layers.data(), Weights))
      if (const rt::Layer &sharer = graph.layers[index];
          sharer.op.is(OpKind::MatMul))
        names.push_back(sharer.name);
      else
        isTied = true;
    const rt::Tensor &tensor = graph.tensors[layer.inputs[Weights]];
    const std::span<const float> all = tensor.values<float>();
    const size_t depth = tensor.shape.back(), outputs = tensor.shape[0];
    std::vector<double> own(depth);
    for (size_t at = 0; at < all.size(); at += depth)
      for (size_t c = 0; c < depth; ++c)
        own[c] += double{all[at + c]} * all[at + c];
    const double total = std::accumulate(own.begin(), own.end(), 1e-300);
    energies.resize(depth);
    for (size_t c = 0; c < depth; ++c)
      energies[c] += own[c] / total;
    const size_t count = std::min(outputs, mostJudgedChannels);
    for (size_t i = 0; i < count; ++i) {
      const auto row = all.subspan(i * outputs / count * depth, depth);
      for (float &weight : weights.emplace_back(row.begin(), row.end()))
        weight = static_cast<float>(weight / std::sqrt(total));
    }
  }
};

/// The logarithm of the noise in the readers' results. A few large rows decide
/// its mean, though the others may matter as much, so the typical row counts
/// too.
double judge(const InputTransform &transform, const Readers &readers,
             Rows rows) {
  const size_t depth = readers.energies.size();
  std::vector<float> energies(depth), means(depth);
  float weightNoise = 0;
  for (std::vector<float> row : readers.weights) {
    quantization::transformWeights(transform, row);
    float largest = 0;
    for (size_t c = 0; c < depth; ++c) {
      energies[c] += row[c] * row[c];
      largest = std::max(largest, std::abs(row[c]));
    }
    weightNoise += largest * largest / (127 * 127);
  }
  for (std::vector<float> &row : rows) {
    transform.apply(row);
    for (size_t c = 0; c < depth; ++c)
      means[c] += row[c] * (1 - keptOfMean) / static_cast<float>(rows.size());
  }
  double sum = 0, logarithms = 0;
  for (const std::vector<float> &row : rows) {
    float low = 0, high = 0, spread = 0, rounded = 0;
    for (size_t c = 0; c < depth; ++c) {
      low = std::min(low, row[c]);
      high = std::max(high, row[c]);
      spread += (row[c] - means[c]) * (row[c] - means[c]);
      // Zeros are exact.
      rounded += row[c] != 0 ? energies[c] : 0;
    }
    const double step = (double{high} - low) / 255;
    const double noise =
        step * step * rounded + double{weightNoise} * spread + 1e-300;
    sum += noise;
    logarithms += std::log(noise) / static_cast<double>(rows.size());
  }
  return (std::log(sum) + logarithms) / 2;
}

/// At a `strength` of 1, each channel is as large as its weights. No channel
/// counts as far smaller than the others, since one that the samples leave
/// still may yet move.
InputTransform balance(const Readers &readers, const Rows &rows, bool centres,
                       double strength, int64_t rotation) {
  const size_t depth = readers.energies.size();
  const auto count = static_cast<double>(rows.size());
  std::vector<double> means(depth), energies(depth);
  for (const std::vector<float> &row : rows)
    for (size_t c = 0; c < depth; ++c) {
      means[c] += centres ? row[c] / count : 0;
      energies[c] += double{row[c]} * row[c] / count;
    }
  for (size_t c = 0; c < depth; ++c)
    energies[c] = std::max(energies[c] - means[c] * means[c], 0.0);
  // Factors change no channel's share of the result, so that is what has a
  // floor.
  double typical = 0, sizes = 0;
  for (size_t c = 0; c < depth; ++c) {
    typical += std::sqrt(energies[c] * readers.energies[c]) /
               static_cast<double>(depth);
    sizes += energies[c];
  }
  const double leastShare = (0.01 + 2 / count) * typical * typical;
  const double leastWeights = 1e-8 * std::ranges::max(readers.energies);
  InputTransform transform{rotation};
  for (size_t c = 0; c < depth; ++c) {
    const double weights = readers.energies[c] + leastWeights;
    double factor = std::pow(
        sizes * weights / (energies[c] + leastShare / weights), strength / 4);
    factor = std::isnormal(factor) ? factor : 1;
    // Unrelated signs keep what the channels of a block share from adding up in
    // one place.
    if (rotation > 1 && std::popcount(c * 0x9E3779B97F4A7C15U >> 32) % 2 != 0)
      factor = -factor;
    transform.factors.push_back(static_cast<float>(factor));
    transform.offsets.push_back(static_cast<float>(-means[c] * factor));
  }
  return transform;
}

Rows toRows(const Patches &patches) {
  Rows all(patches.rows, std::vector<float>(patches.means.size()));
  for (size_t c = 0; c < patches.means.size(); ++c)
    for (size_t r = 0; r < all.size(); ++r)
      all[r][c] = static_cast<float>(patches.values[c * all.size() + r] +
                                     patches.means[c]);
  return all;
}

/// The mean square of each channel after the transform.
std::vector<float> measureImportance(const InputTransform &transform,
                                     Rows rows) {
  std::vector<float> importance(rows.front().size());
  for (std::vector<float> &row : rows) {
    transform.apply(row);
    for (size_t c = 0; c < row.size(); ++c)
      importance[c] += row[c] * row[c] / static_cast<float>(rows.size());
  }
  return importance;
}

/// Fits to one half of the rows and judges on the other, and then fits the best
/// kind to all.
InputTransform chooseTransform(const Readers &readers, const Rows &all) {
  const size_t depth = readers.energies.size();
  if (readers.isTied)
    return balance(readers, all, true, 0, 1);
  const size_t half = all.size() / 2, count = std::min(half, mostJudgedRows);
  const Rows fitted(all.begin() + static_cast<ptrdiff_t>(half), all.end());
  Rows judged;
  for (size_t i = 0; i < count; ++i)
    judged.push_back(all[i * half / count]);

  const int64_t block = std::gcd<int64_t>(depth, InputTransform::mostRotation);
  double least = judge({}, readers, judged);
  std::tuple<bool, double, int64_t> best = {false, 0, 1};
  for (int64_t rotation : std::set<int64_t>{1, block})
    for (bool centres : {false, true})
      for (double strength : {0.0, 0.6, 1.0}) {
        const double noise =
            judge(balance(readers, fitted, centres, strength, rotation),
                  readers, judged) -
            (rotation > 1 ? std::log(worthARotation) : 0);
        if (noise < least) {
          least = noise;
          best = {centres, strength, rotation};
        }
      }
  auto [centres, strength, rotation] = best;
  return balance(readers, all, centres, strength, rotation);
}

} // namespace

Outcome rotate(const Model &model, const Options &options) {
  std::vector<std::string> layers = listIntegerLayers(model);
  for (const tuning::Entry &entry : model.entries)
    for (const rt::Layer &layer : entry.graph.layers)
      if (layer.op.is(OpKind::Conv) &&
          !isPointwise(layer.op,
                       entry.graph.tensors[layer.inputs[Weights]].shape))
        std::erase(layers, tuning::sharedName(layer));
  if (layers.empty())
    return std::optional<Model>();
  auto set = tuning::SampleSet::open(model.entries, options.data);
  TUNE_TRY(set);
  auto walks = startFloatWalks(*set, splitSamples(*set, model.entries).held,
                               model, options.jobs);
  TUNE_TRY(walks);

  std::map<std::string, InputTransform> transforms;
  std::map<std::string, std::vector<float>> importances;
  Progress progress("choosing rotations", std::ssize(layers));
  for (const std::string &name : layers) {
    TUNE_TRY(progress.advance());
    auto found = advanceAll(*walks, name);
    TUNE_TRY(found);
    const std::vector<Walk *> &arrived = *found;
    if (arrived.empty() || transforms.contains(ownName(name)))
      continue;
    const Patches patches = gatherPatches(arrived, {}, mostRows);
    if (patches.rows < 4 ||
        !std::ranges::all_of(
            patches.means, [](double mean) { return std::isfinite(mean); }))
      continue;
    Readers readers;
    for (const rt::Layer &layer : arrived[0]->plan.layers)
      if (layer.inputs[Input] == arrived[0]->layer().inputs[Input] &&
          std::ranges::count(layers, tuning::sharedName(layer)) != 0)
        readers.add(arrived[0]->plan, layer);
    const Rows rows = toRows(patches);
    const InputTransform transform = chooseTransform(readers, rows);
    const std::vector<float> importance = measureImportance(transform, rows);
    for (const std::string &reader : readers.names) {
      transforms.emplace(reader, transform);
      importances.emplace(reader, importance);
    }
  }
  if (transforms.empty())
    return std::optional<Model>();
  Model changed = model;
  for (tuning::PlanInputs &inputs : changed.inputs) {
    inputs.transforms = transforms;
    inputs.importances = importances;
  }
  return std::optional(std::move(changed));
}

} // namespace tune::recovery
