//===- LayerComparison.cpp - Errors inside a plan -------------------------===//

#include "LayerComparison.h"

#include "tune/Tuning/Analysis/Rescaled.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {

std::vector<LayerMatch> matchLayers(const rt::Graph &floats,
                                    const rt::Graph &plan) {
  std::map<std::string, rt::TensorId, std::less<>> named;
  for (const rt::Port &port : floats.inputs)
    named[floats.tensors[port.tensor].name] = port.tensor;
  for (const rt::Layer &layer : floats.layers)
    named[floats.tensors[layer.outputs[0]].name] = layer.outputs[0];

  std::vector<LayerMatch> matches;
  for (const rt::Layer &layer : plan.layers) {
    const rt::Tensor &result = plan.tensors[layer.outputs[0]];
    if (isConversion(layer) && result.quantization.empty())
      continue;
    std::string_view name =
        isConversion(layer) ? plan.tensors[layer.inputs[0]].name : result.name;
    bool isRescaled = !named.contains(name) && name.ends_with(rescaledSuffix);
    if (isRescaled)
      name.remove_suffix(rescaledSuffix.size());
    if (auto found = named.find(name);
        found != named.end() &&
        floats.tensors[found->second].shape == result.shape)
      matches.push_back({&layer, found->second, isRescaled});
  }
  return matches;
}

void LayerSums::Channel::merge(const Channel &later) {
  if (later.count == 0)
    return;
  double dx = later.x - x, dy = later.y - y;
  double share = later.count / (count + later.count);
  xx += later.xx + dx * dx * count * share;
  xy += later.xy + dx * dy * count * share;
  yy += later.yy + dy * dy * count * share;
  x += dx * share;
  y += dy * share;
  count += later.count;
}

void LayerSums::addRescaled(std::span<const float> reference,
                            std::span<const float> actual, size_t count) {
  std::vector<Channel> sample(count);
  auto forEachValue = [&](auto action) {
    for (size_t row = 0; row < actual.size(); row += count)
      for (size_t i = 0; i < count; ++i)
        action(sample[i], actual[row + i], reference[row + i]);
  };
  forEachValue([](Channel &channel, double x, double y) {
    ++channel.count;
    channel.x += x;
    channel.y += y;
  });
  for (Channel &channel : sample) {
    channel.x /= std::max(channel.count, 1.0);
    channel.y /= std::max(channel.count, 1.0);
  }
  forEachValue([](Channel &channel, double x, double y) {
    channel.xx += (x - channel.x) * (x - channel.x);
    channel.xy += (x - channel.x) * (y - channel.y);
    channel.yy += (y - channel.y) * (y - channel.y);
  });
  LayerSums sums;
  sums.channels = std::move(sample);
  merge(sums);
}

void LayerSums::merge(const LayerSums &later) {
  error.merge(later.error);
  channels.resize(std::max(channels.size(), later.channels.size()));
  for (size_t i = 0; i < later.channels.size(); ++i)
    channels[i].merge(later.channels[i]);
}

bool LayerSums::finish(LayerError &result) const {
  if (channels.empty()) {
    result.sqnr = error.sqnr();
    result.cosine = error.cosine();
    result.meanAbsoluteError = error.meanAbsoluteError();
    return error.samples() > 0;
  }
  double signal = 0, noise = 0;
  for (const Channel &channel : channels) {
    // A line goes through any two points, so those say nothing.
    if (channel.count <= 2)
      continue;
    double explained =
        channel.xx == 0 ? 0 : channel.xy * channel.xy / channel.xx;
    signal += channel.yy + channel.count * channel.y * channel.y;
    noise += std::max(channel.yy - explained, 0.0) * channel.count /
             (channel.count - 2);
  }
  result.sqnr = noise == 0 ? INFINITY : 10 * std::log10(signal / noise);
  if (std::isnan(result.sqnr))
    result.sqnr = -INFINITY;
  return channels.front().count > 2;
}

} // namespace tune::tuning
