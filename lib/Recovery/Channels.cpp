//===- Channels.cpp - Statistics along a tensor's last axis ---------------===//

#include "Channels.h"

#include "Layers.h"
#include "Samples.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>

namespace tune::recovery {
namespace {

/// Sums of this many rows are precise enough in f32, which vectorizes well.
constexpr size_t rowsPerRun = 256;

void addRows(std::span<const float> values, Channels &channels) {
  const size_t width = channels.size();
  std::vector<float> mins(width, INFINITY), maxes(width, -INFINITY);
  std::vector<float> sums(width), squares(width), positives(width),
      zeros(width);
  for (size_t first = 0; first < values.size(); first += width) {
    const float *row = &values[first];
    for (size_t c = 0; c < width; ++c) {
      mins[c] = std::min(mins[c], row[c]);
      maxes[c] = std::max(maxes[c], row[c]);
    }
    for (size_t c = 0; c < width; ++c) {
      sums[c] += row[c];
      squares[c] += row[c] * row[c];
    }
    for (size_t c = 0; c < width; ++c) {
      positives[c] += row[c] > 0 ? 1.0F : 0.0F;
      zeros[c] += row[c] == 0 ? 1.0F : 0.0F;
    }
  }
  const size_t rows = values.size() / width;
  for (size_t c = 0; c < width; ++c)
    channels[c].merge({mins[c], maxes[c], static_cast<double>(rows), sums[c],
                       squares[c], positives[c], zeros[c]});
}

/// Leaves padding out. Empty if the last axis has some, or a value is not
/// finite.
Channels measureChannels(std::span<const float> values, const rt::Shape &shape,
                         const tuning::Padding &padding) {
  if (shape.empty() ||
      (!padding.empty() && std::ranges::count(padding.back(), true) != 0))
    return {};
  std::vector<float> unpadded;
  if (tuning::hasPadding(padding)) {
    unpadded = tuning::dropPadding(values, shape, padding);
    values = unpadded;
  }
  Channels channels(shape.back());
  const size_t run = rowsPerRun * channels.size();
  for (size_t first = 0; first < values.size(); first += run)
    addRows(values.subspan(first, std::min(run, values.size() - first)),
            channels);
  if (!std::ranges::all_of(channels, [](const Channel &channel) {
        return std::isfinite(channel.squares);
      }))
    return {};
  return channels;
}

/// Takes a sample's number, a name from nameTensors(), and the statistics.
using ChannelHandler =
    std::function<void(int64_t, const std::string &, Channels)>;

class ChannelVisitor : public tuning::SampleVisitor {
public:
  ChannelVisitor(const rt::Graph &graph, std::span<const std::string> names,
                 const ChannelHandler &handle)
      : graph(graph), names(names), handle(handle) {}

  void beforeRun(const tuning::PortBuffers &inputs) override {
    for (size_t i = 0; i < inputs.size(); ++i)
      observe(graph.inputs[i].tensor, inputs[i].data());
  }

  void afterCall(size_t call, rt::TensorId tensor, const void *data) override {
    observe(tensor, data);
  }

  Status commit(const tuning::PortBuffers &outputs) override {
    for (auto &[id, channels] : measured)
      handle(sample, names[id], std::move(channels));
    return {};
  }

private:
  void observe(rt::TensorId id, const void *data) {
    const rt::Tensor &tensor = graph.tensors[id];
    if (tensor.type == rt::ElementType::F32)
      measured.emplace_back(
          id, measureChannels(
                  std::span(static_cast<const float *>(data), tensor.size()),
                  tensor.shape, padding[id]));
  }

  const rt::Graph &graph;
  std::span<const std::string> names;
  const ChannelHandler &handle;
  std::vector<std::pair<rt::TensorId, Channels>> measured;
};

Status visitChannels(const tuning::SampleSet &set, size_t entryCount,
                     std::span<const int64_t> samples, int jobs,
                     const std::string &task, const ChannelHandler &handle) {
  for (size_t entry = 0; entry < entryCount; ++entry) {
    const rt::Graph &graph = set.graph(entry);
    std::vector<std::string> names = nameTensors(graph);
    TUNE_TRY(tuning::runSamples(
        set, entry, samplesOf(set, entry, samples), jobs, task, [&] {
          return std::make_unique<ChannelVisitor>(graph, names, handle);
        }));
  }
  return {};
}

void merge(Channels &total, const Channels &more) {
  total.resize(more.size());
  for (size_t c = 0; c < more.size(); ++c)
    total[c].merge(more[c]);
}

} // namespace

void Channel::merge(const Channel &other) {
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  count += other.count;
  sum += other.sum;
  squares += other.squares;
  positives += other.positives;
  zeros += other.zeros;
}

Result<Statistics> gatherStatistics(tuning::Entries entries,
                                    const data::Samples &data, int jobs,
                                    const std::string &task) {
  auto set = tuning::SampleSet::open(entries, data);
  TUNE_TRY(set);
  std::vector<int64_t> samples = splitSamples(*set, entries).fit;
  Statistics statistics;
  std::set<std::string> unusable;
  TUNE_TRY(visitChannels(
      *set, entries.size(), samples, jobs, task,
      [&](int64_t sample, const std::string &name, const Channels &channels) {
        TensorStatistics &total = statistics[name];
        if (channels.empty() ||
            (!total.all.empty() && total.all.size() != channels.size())) {
          unusable.insert(name);
          return;
        }
        auto position = std::ranges::find(samples, sample) - samples.begin();
        merge(total.all, channels);
        merge(total.halves[position % 2], channels);
      }));
  std::erase_if(statistics, [&](const auto &named) {
    return unusable.contains(named.first) || named.second.all[0].count == 0;
  });
  for (auto &[name, total] : statistics)
    for (Channels &half : total.halves)
      if (half.empty() || half[0].count == 0)
        half = total.all;
  return statistics;
}

} // namespace tune::recovery
