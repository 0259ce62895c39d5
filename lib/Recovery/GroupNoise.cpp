//===- GroupNoise.cpp - The predicted noise of a group --------------------===//

#include "GroupNoise.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tune::recovery {
namespace {

constexpr double weightSteps = 127;
/// A weight has the same error at every position, so it does not average out as
/// that of activations does. The factor is empirical.
constexpr double weightEmphasis = 2;
constexpr int64_t maxRows = 64;
/// Bias correction removes most of what rounded weights make of a mean.
constexpr double shareOfMean = 0.1;

/// What a channel multiplies the noise of its weights by.
double spreadOf(const Channel &channel, double shift) {
  double mean = channel.mean() - shift;
  return channel.variance() + shareOfMean * mean * mean;
}

float largestProduct(const float *lhs, const float *rhs, int64_t count) {
  // Floats that are not negative order as their bits do, which vectorizes.
  int32_t largest = 0;
  for (int64_t i = 0; i < count; ++i)
    largest = std::max(largest, std::bit_cast<int32_t>(lhs[i] * rhs[i]));
  return std::bit_cast<float>(largest);
}

/// Moves zeros, infinities and the extremes towards the typical value.
std::vector<double> tame(std::vector<double> scales) {
  constexpr double reach = 64;
  std::vector<double> usable;
  std::ranges::copy_if(scales, std::back_inserter(usable),
                       [](double scale) { return std::isnormal(scale); });
  std::ranges::sort(usable);
  double typical = usable.empty() ? 1 : usable[usable.size() * 3 / 4];
  for (double &scale : scales)
    scale =
        std::isnan(scale) ? 1 : std::clamp(scale / typical, 1 / reach, reach);
  return scales;
}

} // namespace

void GroupNoise::Product::findPeaks(std::span<const float> weights) {
  int64_t count = isPerTensor || layout.groups > 1
                      ? layout.outputs
                      : std::min(layout.outputs, maxRows);
  peaks.resize(count * layout.groupInputs);
  for (int64_t i = 0; i < count; ++i) {
    rows.push_back(i * layout.outputs / count);
    float *peak = &peaks[i * layout.groupInputs];
    const float *row = &weights[rows.back() * layout.depth()];
    for (int64_t tap = 0; tap < layout.taps; ++tap, row += layout.groupInputs)
      for (int64_t c = 0; c < layout.groupInputs; ++c)
        peak[c] = std::max(peak[c], std::abs(row[c]));
  }
}

double GroupNoise::Product::predict(const Affine &affine) const {
  const Affine &in = reads ? affine : change.input;
  const Affine &out = writes ? affine : change.output;
  std::vector<float> scales(input->size());
  std::vector<double> spreads(layout.groups);
  for (size_t c = 0; c < scales.size(); ++c) {
    scales[c] = in.scale(c);
    spreads[c / layout.groupInputs] +=
        spreadOf((*input)[c], in.shift(c)) / (double{scales[c]} * scales[c]);
  }

  double ownSteps = 0;
  double sharedStep = 0;
  double largest = 0;
  double covered = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const int64_t o = rows[i];
    double peak =
        largestProduct(&peaks[i * layout.groupInputs],
                       &scales[layout.firstInput(o)], layout.groupInputs);
    double weight = importance[o] * spreads[o / layout.groupOutputs()];
    ownSteps += weight * peak * peak;
    sharedStep += weight * out.scale(o) * out.scale(o);
    largest = std::max(largest, peak / out.scale(o));
    covered += importance[o];
  }
  if (covered == 0)
    return 0;
  double all = std::accumulate(importance.begin(), importance.end(), 0.0);
  return (isPerTensor ? sharedStep * largest * largest : ownSteps) * all /
         covered * static_cast<double>(layout.taps) /
         (weightSteps * weightSteps) * weightEmphasis;
}

void GroupNoise::Product::raise(std::vector<double> &read,
                                std::vector<double> &written) const {
  for (size_t i = 0; i < rows.size(); ++i) {
    const int64_t o = rows[i];
    for (int64_t j = 0; j < layout.groupInputs; ++j) {
      const int64_t c = layout.firstInput(o) + j;
      double peak = peaks[i * layout.groupInputs + j];
      if (reads)
        read[c] = std::max(read[c], peak / change.output.scale(o));
      if (writes)
        written[o] = std::max(written[o], peak * change.input.scale(c));
    }
  }
}

bool GroupNoise::addProduct(const Survey &survey, const Group &group,
                            const Rescaling &others, const std::string &name) {
  const Model &model = survey.model;
  size_t entry = model.entries.size();
  std::optional<size_t> index;
  while (!index)
    index = findLayer(model.entries[--entry].graph, name);
  const rt::Graph &graph = model.entries[entry].graph;
  const rt::Layer &layer = graph.layers[*index];
  bool reads = group.readers.contains(name);
  bool isPerTensor =
      granularityOf(model.inputs[entry], *index) == tuning::Granularity::Tensor;
  // A scale for each output channel takes up any change of that channel.
  if (!tuning::hasWeights(layer) || (!reads && !isPerTensor))
    return true;
  std::string input = nameTensors(graph)[layer.inputs[Input]];
  if (!survey.importance.contains(name) || !survey.importance.contains(input))
    return false;

  auto change = others.layers.find(name);
  Product product{
      WeightLayout(graph, layer),
      &survey.statistics.at(input).all,
      importanceOfSums(layer, survey.importance.at(name),
                       survey.statistics.at(name).all),
      change == others.layers.end() ? Rescaling::Change() : change->second,
      reads,
      group.writers.contains(name) && !group.factored.contains(name),
      isPerTensor};
  product.findPeaks(graph.tensors[layer.inputs[Weights]].values<float>());
  if (reads)
    addImportanceOfInput(graph, layer, product.importance, readImportance);
  products.push_back(std::move(product));
  return true;
}

std::optional<GroupNoise> GroupNoise::make(const Survey &survey,
                                           const Group &group,
                                           const Rescaling &others) {
  GroupNoise noise;
  noise.channels = group.channels;
  noise.readImportance.resize(group.channels);
  std::set<std::string> layers = group.readers;
  layers.insert(group.writers.begin(), group.writers.end());
  for (const std::string &name : layers)
    if (!noise.addProduct(survey, group, others, name))
      return std::nullopt;
  for (const std::string &name : group.rounded) {
    if (!survey.importance.contains(name))
      return std::nullopt;
    noise.activations.push_back(
        {&survey.statistics.at(name), group.writers.empty()
                                          ? noise.readImportance
                                          : survey.importance.at(name)});
  }
  return noise;
}

double GroupNoise::predict(const Affine &affine) const {
  double noise = 0;
  for (const Product &product : products)
    noise += product.predict(affine);
  for (const Activation &activation : activations) {
    const double shared = stepOf(activation.statistics->all, affine);
    for (size_t c = 0; c < activation.statistics->all.size(); ++c) {
      const Channel &channel = activation.statistics->all[c];
      double step = shared * affine.scale(c);
      double rounding = step * step;
      // Zeros are exact, and rounding loses no more than there is.
      if (affine.shifts.empty())
        rounding = std::min(rounding * (1 - channel.zeros / channel.count),
                            12 * channel.energy());
      noise += activation.importance[c] * rounding;
    }
  }
  return noise;
}

double GroupNoise::predictClipping(const Affine &affine, size_t half) const {
  double noise = 0;
  for (const Activation &activation : activations) {
    auto [low, high] = rangeOf(activation.statistics->halves[half], affine);
    const Channels &unseen = activation.statistics->halves[1 - half];
    for (size_t c = 0; c < unseen.size(); ++c) {
      const double scale = affine.scale(c);
      const double shift = affine.shift(c);
      double lost = std::max({unseen[c].max - (high * scale + shift),
                              low * scale + shift - unseen[c].min, 0.0});
      noise += activation.importance[c] * 12 * lost * lost / unseen[c].count;
    }
  }
  return noise;
}

std::vector<std::vector<double>> GroupNoise::suggestScales() const {
  // Where noise in proportion to the weights and to the activations is least.
  std::vector<double> balanced(channels);
  for (const Product &product : products)
    for (size_t c = 0; product.reads && c < product.input->size(); ++c)
      balanced[c] += spreadOf((*product.input)[c], 0);
  for (size_t c = 0; c < channels; ++c)
    balanced[c] = std::pow(balanced[c] / readImportance[c], 0.25);
  std::vector<std::vector<double>> suggestions = {tame(balanced)};
  if (std::ranges::none_of(products, &Product::isPerTensor))
    return suggestions;

  // Where the writers' rows have the ranges of the readers' columns.
  std::vector<double> read(channels), written(channels), equal(channels);
  for (const Product &product : products)
    product.raise(read, written);
  bool hasWriter = std::ranges::any_of(products, &Product::writes);
  for (size_t c = 0; c < channels; ++c)
    equal[c] = std::sqrt((hasWriter ? written[c] : 1) / read[c]);
  suggestions.push_back(tame(equal));
  if (hasWriter)
    suggestions.push_back(tame(written));
  return suggestions;
}

} // namespace tune::recovery
