//===- SampleSet.cpp - Samples matched with entry points ------------------===//

#include "SampleSet.h"

#include "AttentionMask.h"
#include "tune/Data/ModelInputs.h"

#include <algorithm>
#include <functional>

namespace tune::tuning {
namespace {

std::vector<const rt::Graph *> graphsOf(Entries entries) {
  std::vector<const rt::Graph *> graphs;
  for (const Entry &entry : entries)
    graphs.push_back(&entry.graph);
  return graphs;
}

const rt::Tensor &inputOf(const rt::Graph &graph, size_t index) {
  return graph.tensors[graph.inputs[index].tensor];
}

int64_t countInputElements(const Entry &entry) {
  int64_t count = 0;
  for (size_t i = 0; i < entry.graph.inputs.size(); ++i)
    count += inputOf(entry.graph, i).size();
  return count;
}

bool holds(const rt::Graph &graph, std::span<const rt::Shape> shapes) {
  for (size_t i = 0; i < shapes.size(); ++i)
    if (!std::ranges::equal(shapes[i], inputOf(graph, i).shape,
                            std::less_equal()))
      return false;
  return true;
}

/// Copies an array to the start of each axis of a larger one.
void copyIntoCorner(std::span<const std::byte> from,
                    std::span<const int64_t> fromShape, std::span<std::byte> to,
                    std::span<const int64_t> toShape) {
  if (fromShape.size() <= 1 || from.size() == to.size()) {
    std::ranges::copy(from, to.begin());
    return;
  }
  size_t fromStep = from.size() / fromShape[0];
  size_t toStep = to.size() / toShape[0];
  for (int64_t i = 0; i < fromShape[0]; ++i)
    copyIntoCorner(from.subspan(i * fromStep, fromStep), fromShape.subspan(1),
                   to.subspan(i * toStep, toStep), toShape.subspan(1));
}

} // namespace

Result<SampleSet> SampleSet::open(Entries entries, const std::string &path) {
  auto source = data::openSamples(path, entries.front().readOptions);
  TUNE_TRY(source);
  SampleSet set;
  set.entries = entries;
  set.file = path;
  set.source = std::move(*source);
  TUNE_TRY(set.describeInputs());
  TUNE_TRY(set.assignSamples());
  // A mask says nothing about inputs whose axes have no names.
  auto isNamed = [](const std::vector<std::string> &axes) {
    return !axes.empty() && !axes.back().empty();
  };
  if (std::ranges::none_of(entries.front().axes, isNamed))
    return set;
  auto masks = findAttentionMasks(
      std::ranges::max_element(entries, {}, countInputElements)->graph);
  TUNE_TRY(masks);
  set.attentionMasks = std::move(*masks);
  return set;
}

std::vector<int64_t> SampleSet::pick(int64_t most) const {
  std::vector<int64_t> samples(std::min(most, count()));
  for (int64_t i = 0; i < std::ssize(samples); ++i)
    samples[i] = i * count() / std::ssize(samples);
  return samples;
}

Status SampleSet::describeInputs() {
  auto described = data::describeInputs(graphsOf(entries));
  TUNE_TRY(described);
  specs = std::move(*described);
  // An array of one size for all samples is padded only where `--dim` says that
  // sizes vary; elsewhere a difference is more likely a mistake.
  const Entry &first = entries.front();
  for (size_t i = 0; i < specs.size(); ++i)
    for (size_t axis = 0; axis < specs[i].shape.size(); ++axis)
      if (const std::string &name = first.axes[i][axis];
          !name.empty() &&
          (source->isRagged() || std::ranges::count(first.dims, name) != 0))
        specs[i].shape[axis] = -1;
  return {};
}

Status SampleSet::assignSamples() {
  auto reader = createReader();
  TUNE_TRY(reader);
  for (int64_t sample = 0; sample < (*reader)->count(); ++sample) {
    std::vector<rt::Shape> shapes = (*reader)->shapes(sample);
    const Entry *best = nullptr;
    for (const Entry &entry : entries)
      if (holds(entry.graph, shapes) &&
          (!best || countInputElements(entry) < countInputElements(*best)))
        best = &entry;
    if (!best)
      return makeError(file, ": sample ", sample, " is too large: it ",
                       data::describeMisfit(graphsOf(entries), shapes));
    entryOfSample.push_back(best - entries.data());
  }
  return {};
}

Result<std::vector<Padding>> SampleSet::read(data::SampleReader &reader,
                                             int64_t sample,
                                             Ports &inputs) const {
  const Entry &entry = entries[entryOf(sample)];
  std::vector<rt::Shape> extents = reader.shapes(sample);
  PortBuffers shorter(extents.size());
  std::vector<void *> targets = inputs.pointers;
  for (size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] == inputOf(entry.graph, i).shape)
      continue;
    shorter[i].resize(rt::elementCount(extents[i]) *
                      elementSize(specs[i].type));
    targets[i] = shorter[i].data();
  }
  TUNE_TRY(reader.read(sample, targets));
  for (size_t i = 0; i < extents.size(); ++i) {
    if (shorter[i].empty())
      continue;
    std::ranges::fill(inputs.buffers[i], std::byte{0});
    copyIntoCorner(shorter[i], extents[i], inputs.buffers[i],
                   inputOf(entry.graph, i).shape);
  }

  for (size_t mask : attentionMasks) {
    const rt::Tensor &tensor = inputOf(entry.graph, mask);
    int64_t length = measureMask(tensor, inputs.buffers[mask]);
    const std::string &name = entry.axes[mask].back();
    if (name.empty() || name == "?")
      continue;
    for (size_t i = 0; i < extents.size(); ++i)
      for (size_t axis = 0; axis < extents[i].size(); ++axis)
        if (entry.axes[i][axis] == name &&
            inputOf(entry.graph, i).shape[axis] == tensor.shape.back())
          extents[i][axis] = std::min(extents[i][axis], length);
  }
  return tracePadding(entry.graph, extents);
}

} // namespace tune::tuning
