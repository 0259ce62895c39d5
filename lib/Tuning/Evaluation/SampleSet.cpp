//===- SampleSet.cpp - Samples matched with entry points ------------------===//

#include "tune/Tuning/Evaluation/SampleSet.h"

#include "tune/Data/ModelInputs.h"
#include "tune/Data/PortValues.h"
#include "tune/Data/ShortBatch.h"

#include <algorithm>
#include <functional>
#include <random>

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

/// The numbers below `count` in an order that depends on nothing else. Taking
/// every other sample would split data whose classes take turns.
std::vector<int64_t> shuffle(int64_t count) {
  std::vector<int64_t> order(count);
  std::mt19937_64 random;
  for (int64_t i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[random() % (i + 1)]);
  }
  return order;
}

/// At most `most` of `samples` that are not in `leftOut`, evenly spread.
std::vector<int64_t> spread(std::vector<int64_t> samples,
                            std::span<const int64_t> leftOut, int64_t most) {
  std::erase_if(samples, [&](int64_t sample) {
    return std::ranges::binary_search(leftOut, sample);
  });
  std::ranges::sort(samples);
  std::vector<int64_t> chosen(std::min(most, std::ssize(samples)));
  for (size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = samples[i * samples.size() / chosen.size()];
  return chosen;
}

} // namespace

Result<SampleSet> SampleSet::open(Entries entries,
                                  const data::Samples &samples) {
  auto source = samples.open(entries.front().readOptions);
  TUNE_TRY(source);
  SampleSet set;
  set.entries = entries;
  set.file = samples.name();
  set.source = std::move(*source);
  TUNE_TRY(set.describeInputs());
  TUNE_TRY(set.assignSamples());
  auto masks = findAttentionMasks(
      std::ranges::max_element(entries, {}, countInputElements)->graph);
  TUNE_TRY(masks);
  set.attentionMasks = std::move(*masks);
  return set;
}

std::vector<int64_t> SampleSet::pick(int64_t most) const {
  std::vector<int64_t> samples = shuffle(count());
  samples.erase(samples.begin(),
                samples.begin() +
                    std::min(entries.front().holdOut.setAside, count() - 1));
  return spread(std::move(samples), entries.front().leftOut, most);
}

std::vector<int64_t> SampleSet::pickHeldOut(SampleUse use, bool isValidation,
                                            int64_t most) const {
  const HoldOut &holdOut = entries.front().holdOut;
  std::vector<int64_t> samples = shuffle(count()), leftOut;
  if (!isValidation) {
    samples.resize(std::min(holdOut.setAside, count()));
    leftOut = entries.front().leftOut;
  }
  std::vector<int64_t> chosen = samples;
  if (holdOut.searched > 0 && holdOut.searched < std::ssize(samples)) {
    auto split = chosen.begin() + holdOut.searched;
    if (use == SampleUse::Search)
      chosen.erase(split, chosen.end());
    else
      chosen.erase(chosen.begin(), split);
  }
  chosen = spread(std::move(chosen), leftOut, most);
  // All of a few samples can have been left out.
  return chosen.empty() ? pick(most) : chosen;
}

Result<std::unique_ptr<data::SampleReader>> SampleSet::createReader() const {
  const Entry &entry = entries.front();
  std::vector<rt::Tensor> ports;
  for (const rt::Port &port : entry.graph.inputs) {
    rt::Tensor &tensor = ports.emplace_back(entry.graph.tensors[port.tensor]);
    auto format = entry.inputFormats.find(port.name);
    if (format != entry.inputFormats.end() &&
        tensor.type == rt::ElementType::F32) {
      tensor.type = format->second.type;
      tensor.quantization = format->second.quantization;
    }
  }
  return data::createPortReader(*source, specs, ports);
}

Status SampleSet::describeInputs() {
  auto described = data::describeInputs(graphsOf(entries));
  TUNE_TRY(described);
  specs = std::move(*described);
  // An array of one size for all samples is padded only where `--dim` says that
  // sizes vary; elsewhere a difference is more likely a mistake.
  // The first axis of a batch is cut into samples of the compiled size.
  const Entry &first = entries.front();
  for (size_t i = 0; i < specs.size(); ++i) {
    for (size_t axis = 0; axis < specs[i].shape.size(); ++axis) {
      const std::string &name = first.axes[i][axis];
      bool varies =
          source->isRagged() &&
          (axis > 0 || !source->holdsBatches() || !specs[i].hasBatchAxis);
      if (!name.empty() &&
          (varies || std::ranges::count(first.dims, name) != 0))
        specs[i].shape[axis] = -1;
    }
  }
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
    if (specs[i].hasBatchAxis)
      data::fillBatch(inputOf(entry.graph, i), extents[i].front(),
                      inputs.pointers[i]);
  }

  for (const auto &[mask, masked] : attentionMasks) {
    const rt::Tensor &tensor = inputOf(entry.graph, mask);
    int64_t length = measureMask(tensor, inputs.buffers[mask]);
    const std::string &name = entry.axes[mask].back();
    if (name.empty() || name == "?") {
      size_t axis = tensor.shape.size() - 1;
      for (size_t i : masked)
        extents[i][axis] = std::min(extents[i][axis], length);
      continue;
    }
    for (size_t i = 0; i < extents.size(); ++i)
      for (size_t axis = 0; axis < extents[i].size(); ++axis)
        if (entry.axes[i][axis] == name &&
            inputOf(entry.graph, i).shape[axis] == tensor.shape.back())
          extents[i][axis] = std::min(extents[i][axis], length);
  }
  return tracePadding(entry.graph, extents);
}

} // namespace tune::tuning
