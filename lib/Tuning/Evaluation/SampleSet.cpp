//===- SampleSet.cpp - Samples matched with entry points ------------------===//

#include "tune/Tuning/Evaluation/SampleSet.h"

#include "ClosedLoop.h"
#include "SizeFinder.h"

#include "tune/Runtime/OpenSizes.h"
#include "tune/Tuning/Analysis/Frames.h"

#include "tune/Data/ModelInputs.h"
#include "tune/Data/PortValues.h"
#include "tune/Data/ShortBatch.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Analysis/Dataflow.h"

#include <algorithm>
#include <functional>
#include <numeric>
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

/// `graph` with these sizes along the open axes of its inputs.
Result<rt::Graph> resize(rt::Graph graph, const std::vector<rt::Shape> &shapes,
                         const rt::Symbols &read = {}) {
  Result<rt::Symbols> sizes = rt::solveSymbols(graph, fitShapes(graph, shapes));
  TUNE_TRY(sizes);
  sizes->insert(read.begin(), read.end());
  sizes->insert(graph.sizes.begin(), graph.sizes.end());
  TUNE_TRY(rt::specialize(graph, *sizes));
  return graph;
}

/// The largest of each symbol. No tensor of a frame is empty, so only a
/// branch's stays at 0.
Result<rt::Symbols> findLargestSizes(Entry &entry, data::SampleReader &reader,
                                     std::span<const data::InputSpec> specs,
                                     const std::string &file) {
  rt::Symbols largest;
  for (const auto &[symbol, size] : entry.graph.sizes)
    largest[symbol] = entry.foundSizes.empty() ? 1 : size;
  for (const rt::Layer &layer : entry.graph.layers)
    if (const auto *read = layer.op.getIf<op::ReadSize>();
        read && entry.foundSizes.empty() &&
        entry.graph.tensors[layer.inputs[0]].type == rt::ElementType::Bool)
      for (const std::string &symbol : read->size.formulas)
        largest[symbol] = 0;
  SizeFinder finder(entry, specs);
  Progress progress("finding sizes", reader.count());
  for (int64_t sample = 0; sample < reader.count(); ++sample) {
    const Result<rt::Symbols> sizes = finder.find(reader, sample);
    if (!sizes)
      return makeError(file, ": ", reader.describe(sample), ", ",
                       sizes.error().message);
    for (const auto &[symbol, size] : *sizes)
      largest[symbol] = std::max(largest[symbol], size);
    TUNE_TRY(progress.advance());
  }
  entry.foundSizes = std::move(finder.found);
  return largest;
}

/// Empty if the sample is to run at the sizes of `frame`.
rt::Symbols findOwnSizes(const rt::Graph &frame,
                         const std::vector<rt::Shape> &shapes) {
  if (frame.sizes.empty())
    return {};
  const Result<rt::Graph> own = resize(frame, shapes);
  auto fits = [](const rt::Tensor &inner, const rt::Tensor &outer) {
    return std::ranges::equal(inner.shape, outer.shape, std::less_equal());
  };
  return own && own->sizes != frame.sizes &&
                 std::ranges::equal(own->tensors, frame.tensors, fits)
             ? own->sizes
             : rt::Symbols();
}

size_t findTokens(const rt::Graph &decoder) {
  const std::vector<rt::InputRole> roles = rt::findInputRoles(decoder);
  return std::ranges::find(roles, rt::InputRole::Tokens) - roles.begin();
}

/// A decoder keeps its sequences apart, whether or not that can be traced.
void markBatches(const rt::Graph &decoder, const data::SampleSource &source,
                 std::span<data::InputSpec> specs) {
  const rt::Tensor &tokens = inputOf(decoder, findTokens(decoder));
  for (size_t i = 0; i < specs.size(); ++i) {
    const rt::Tensor &own = inputOf(decoder, i);
    specs[i].hasBatchAxis =
        own.shape.size() > 1 && own.shape[0] == tokens.shape[0] &&
        rt::formulaAt(own.formulas, 0) == rt::formulaAt(tokens.formulas, 0);
    if (specs[i].hasBatchAxis && (own.shape[0] > 1 || source.holdsBatches()))
      specs[i].shape[0] = own.shape[0];
  }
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

bool isStream(const rt::Graph &graph) {
  return !graph.states.empty() &&
         std::ranges::none_of(graph.states, [&](const rt::State &state) {
           return rt::findGrowingAxis(graph, state).has_value();
         });
}

Result<rt::Symbols> SampleSet::findFrame(Entry &entry,
                                         const data::Samples &samples) {
  Result<SampleSet> set = describe({&entry, 1}, samples);
  TUNE_TRY(set);
  if (rt::findLogits(entry.graph)) {
    TUNE_TRY(set->assignSequences(entry.foundSizes));
    return entry.graph.sizes;
  }
  auto reader = set->createReader();
  TUNE_TRY(reader);
  std::vector<rt::Shape> largest = rt::inputShapesOf(entry.graph);
  for (int64_t sample = 0; sample < (*reader)->count(); ++sample) {
    const std::vector<rt::Shape> shapes = (*reader)->shapes(sample);
    for (size_t i = 0; i < shapes.size(); ++i)
      std::ranges::transform(largest[i], shapes[i], largest[i].begin(),
                             std::ranges::max);
  }
  Result<rt::Symbols> read =
      rt::hasControlFlow(entry.graph)
          ? findLargestSizes(entry, **reader, set->specs, set->file)
          : rt::Symbols();
  TUNE_TRY(read);
  if (const Result<rt::Graph> frame = resize(entry.graph, largest, *read);
      frame && std::ranges::count(frame->tensors, 0, &rt::Tensor::size) == 0)
    return frame->sizes;
  const Result<rt::Graph> frame = resize(entry.graph, largest);
  return frame ? frame->sizes : entry.graph.sizes;
}

Result<SampleSet> SampleSet::open(Entries entries, const data::Samples &samples,
                                  int64_t mostTokens) {
  Result<SampleSet> described = describe(entries, samples, mostTokens);
  TUNE_TRY(described);
  SampleSet set = std::move(*described);
  if (rt::findLogits(entries.front().graph)) {
    auto found = entries.back().foundSizes;
    TUNE_TRY(set.assignSequences(found));
    return set;
  }
  TUNE_TRY(set.assignSamples());
  auto masks = findAttentionMasks(
      std::ranges::max_element(entries, {}, countInputElements)->graph);
  TUNE_TRY(masks);
  set.attentionMasks = std::move(*masks);
  if (set.supply) {
    auto starts = findStreamStarts(set, *set.supply);
    TUNE_TRY(starts);
    set.starts = std::move(*starts);
  }
  return set;
}

Status SampleSet::fitToFrames(rt::Graph &plan) const {
  return framed ? rt::specialize(plan, graph(0).sizes) : Status();
}

bool SampleSet::isFedBack(size_t input) const {
  return supply &&
         std::ranges::count(graph(0).states, graph(0).inputs[input].name,
                            &rt::State::input) != 0;
}

std::vector<int64_t> SampleSet::shuffleSamples() const {
  if (starts.empty())
    return shuffle(count());
  // Neighbouring steps are alike, so a stream is divided into stretches. But
  // its start is like nothing later, and each group needs its share of that.
  constexpr int64_t fewestStretches = 40, longestStretch = 64;
  const int64_t length =
      std::clamp<int64_t>(count() / fewestStretches, 1, longestStretch);
  const int64_t opening = std::min(count() / 4, longestStretch);
  std::vector<int64_t> firsts, samples;
  for (int64_t first = 0; first < count();
       first += first < opening ? 1 : length)
    firsts.push_back(first);
  firsts.push_back(count());
  for (int64_t stretch : shuffle(std::ssize(firsts) - 1))
    for (int64_t sample = firsts[stretch]; sample < firsts[stretch + 1];
         ++sample)
      samples.push_back(sample);
  return samples;
}

std::vector<rt::Graph> SampleSet::listSmallerGraphs() const {
  if (holdsSequences())
    return {};
  auto volume = [](const rt::Symbols &sizes) {
    double product = 1;
    for (const auto &[name, size] : sizes)
      product *= std::max(static_cast<double>(size), 1.0);
    return product;
  };
  std::vector<const rt::Symbols *> sizes;
  sizes.reserve(count());
  for (int64_t sample = 0; sample < count(); ++sample)
    sizes.push_back(sizesOf(sample).empty() ? &graph(0).sizes
                                            : &sizesOf(sample));
  std::ranges::sort(sizes, {},
                    [&](const rt::Symbols *own) { return volume(*own); });
  std::vector<rt::Graph> graphs;
  for (const rt::Symbols *own : {sizes[sizes.size() / 2], sizes.front()}) {
    rt::Graph smaller = graph(0);
    if (1.5 * volume(*own) <
            volume((graphs.empty() ? graph(0) : graphs.back()).sizes) &&
        rt::specialize(smaller, *own) &&
        std::ranges::count(smaller.tensors, 0, &rt::Tensor::size) == 0)
      graphs.push_back(std::move(smaller));
  }
  return graphs;
}

std::vector<int64_t> SampleSet::thin(std::vector<int64_t> samples,
                                     std::span<const int64_t> leftOut,
                                     int64_t most) const {
  const auto others = std::ranges::partition(samples, [&](int64_t sample) {
    return supply && supply->continues(sample);
  });
  std::vector<int64_t> chosen =
      spread({samples.begin(), others.begin()}, leftOut, most - most / 2);
  std::ranges::copy(spread({others.begin(), others.end()}, leftOut,
                           most - std::ssize(chosen)),
                    std::back_inserter(chosen));
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<int64_t> SampleSet::pick(int64_t most) const {
  std::vector<int64_t> samples = shuffleSamples();
  samples.erase(samples.begin(),
                samples.begin() +
                    std::min(entries.front().holdOut.setAside, count() - 1));
  return thin(std::move(samples), entries.front().leftOut, most);
}

std::vector<int64_t> SampleSet::pickHeldOut(SampleUse use, bool isValidation,
                                            int64_t most) const {
  const HoldOut &holdOut = entries.front().holdOut;
  std::vector<int64_t> samples = shuffleSamples(), leftOut;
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
  chosen = thin(std::move(chosen), leftOut, most);
  // All of a few samples can have been left out.
  return chosen.empty() ? pick(most) : chosen;
}

Result<std::unique_ptr<data::SampleReader>> SampleSet::createReader() const {
  if (!starts.empty()) {
    SampleSet steps = *this;
    steps.starts.clear();
    return createLoopReader(std::move(steps), starts);
  }
  if (supply)
    return supply->createReader(std::bind_front(&SampleSet::openInputs, this));
  std::vector<size_t> all(specs.size());
  std::iota(all.begin(), all.end(), 0);
  return openInputs(all);
}

Result<std::unique_ptr<data::SampleReader>>
SampleSet::openInputs(std::span<const size_t> inputs) const {
  const Entry &entry = entries.front();
  std::vector<rt::Tensor> ports;
  std::vector<data::InputSpec> asked;
  for (size_t input : inputs) {
    const rt::Port &port = entry.graph.inputs[input];
    asked.push_back(specs[input]);
    rt::Tensor &tensor = ports.emplace_back(entry.graph.tensors[port.tensor]);
    auto format = entry.inputFormats.find(port.name);
    if (format != entry.inputFormats.end() &&
        tensor.type == rt::ElementType::F32) {
      tensor.type = format->second.type;
      tensor.quantization = format->second.quantization;
    }
  }
  return data::createPortReader(*source, asked, ports);
}

Result<SampleSet> SampleSet::describe(Entries entries,
                                      const data::Samples &samples,
                                      int64_t mostTokens) {
  auto opened = samples.open(entries.front().readOptions);
  TUNE_TRY(opened);
  SampleSet set;
  set.entries = entries;
  set.file = samples.name();
  const auto &source = set.source = std::move(*opened);
  auto described = data::describeInputs(graphsOf(entries), *source);
  TUNE_TRY(described);
  std::vector<data::InputSpec> &specs = set.specs = std::move(*described);
  // Along a fixed axis, an array of one size for all samples is padded only
  // where `--dim` says that sizes vary; elsewhere a difference is more likely a
  // mistake. The first axis of a batch is cut into samples of the compiled
  // size.
  const Entry &first = entries.front();
  for (size_t i = 0; i < specs.size(); ++i) {
    for (size_t axis = 0; axis < specs[i].shape.size(); ++axis) {
      const std::string &name = first.axes[i][axis];
      const bool isOpen =
          !rt::formulaAt(inputOf(first.graph, i).formulas, axis).empty();
      bool varies =
          (isOpen && axis > 0) ||
          (source->isRagged() &&
           (axis > 0 || !source->holdsBatches() || !specs[i].hasBatchAxis));
      if (!name.empty() &&
          (varies || std::ranges::count(first.dims, name) != 0))
        specs[i].shape[axis] = -1;
    }
  }
  const bool isDecoder = rt::findLogits(first.graph).has_value();
  if (isDecoder)
    markBatches(first.graph, *source, specs);
  if (isDecoder || isStream(first.graph)) {
    auto supply = Supply::create(entries.back().graph, *source,
                                 std::bind_front(&SampleSet::openInputs, &set),
                                 mostTokens);
    TUNE_TRY(supply);
    (*supply)->alternate(shuffle((*supply)->count));
    set.supply = std::move(*supply);
  }
  return set;
}

Status SampleSet::assignSequences(std::map<std::string, rt::Symbols> &found) {
  auto reader = createReader();
  TUNE_TRY(reader);
  const rt::Graph &own = entries.back().graph;
  const size_t input = findTokens(own);
  SizeFinder finder(entries.back(), specs);
  std::map<std::vector<rt::Shape>, std::shared_ptr<const Home>> homes;
  rt::Symbols largest;
  for (int64_t sample = 0; sample < (*reader)->count(); ++sample) {
    const std::vector<rt::Shape> shapes = (*reader)->shapes(sample);
    tokens.push_back(rt::elementCount(shapes[input]));
    if (tokens.back() == 0)
      return makeError(file, ": ", (*reader)->describe(sample),
                       " has no tokens");
    std::shared_ptr<const Home> &home = homes[shapes];
    if (!home) {
      // What a decoder reads follows from its inputs' shapes.
      const Result<rt::Symbols> read =
          rt::hasControlFlow(own)
              ? finder.find(**reader, sample, /*byShapes=*/true)
              : rt::Symbols();
      const Result<rt::Graph> sized =
          read ? resize(own, shapes, *read) : read.error();
      if (!sized)
        return makeError(file, ": ", (*reader)->describe(sample), ", ",
                         sized.error().message);
      home = std::make_shared<Home>(entries.size() - 1, sized->sizes);
      for (const auto &[symbol, size] : sized->sizes)
        largest[symbol] = std::max(largest[symbol], size);
    }
    homeOfSample.push_back(home);
  }
  found = std::move(finder.found);
  // No tensor of a frame is empty.
  for (auto &[symbol, size] : largest)
    size = std::max<int64_t>(size, own.sizes.at(symbol) > 0);
  for (const std::string &symbol : rt::listReadSymbols(own))
    largest[symbol] = std::max(largest[symbol], own.sizes.at(symbol));
  supply->fitMask(largest);
  auto grown =
      std::make_shared<std::vector<Entry>>(entries.begin(), entries.end());
  for (Entry &entry : *grown)
    if (Status status = rt::specialize(entry.graph, largest); !status)
      return makeError(file, ": ", status.error().message);
  entries = *(framed = std::move(grown));
  return {};
}

Status SampleSet::assignSamples() {
  std::map<std::vector<rt::Shape>, std::shared_ptr<const Home>> homes;
  auto reader = createReader();
  TUNE_TRY(reader);
  for (int64_t sample = 0; sample < (*reader)->count(); ++sample) {
    std::vector<rt::Shape> shapes = (*reader)->shapes(sample);
    std::shared_ptr<const Home> &home = homes[shapes];
    homeOfSample.push_back(home);
    if (home)
      continue;
    const Entry *best = nullptr;
    for (const Entry &entry : entries)
      if (holds(entry.graph, shapes) &&
          (!best || countInputElements(entry) < countInputElements(*best)))
        best = &entry;
    if (!best)
      return makeError(file, ": sample ", sample, " is too large: it ",
                       data::describeMisfit(graphsOf(entries), shapes));
    homeOfSample.back() = home = std::make_shared<Home>(
        best - entries.data(), findOwnSizes(best->graph, shapes));
  }
  std::map<size_t, SizeFinder> finders;
  for (size_t entry = 0; entry < entries.size(); ++entry)
    if (rt::hasControlFlow(graph(entry)))
      finders.try_emplace(entry, entries[entry], specs);
  for (int64_t sample = 0; sample < count(); ++sample)
    if (auto finder = finders.find(entryOf(sample)); finder != finders.end()) {
      Result<rt::Symbols> sizes = finder->second.find(**reader, sample);
      if (!sizes)
        return makeError(file, ": ", (*reader)->describe(sample), ", ",
                         sizes.error().message);
      homeOfSample[sample] =
          std::make_shared<Home>(finder->first, std::move(*sizes));
    }
  return {};
}

Result<std::vector<rt::Shape>> SampleSet::fill(data::SampleReader &reader,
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
    if (extents[i] == inputOf(entry.graph, i).shape)
      continue;
    const rt::Tensor &input = inputOf(entry.graph, i);
    copyCorner(shorter[i].data(), extents[i], inputs.pointers[i], input.shape,
               elementSize(specs[i].type));
    if (specs[i].hasBatchAxis && extents[i].front() > 0)
      data::fillBatch(input, extents[i].front(), inputs.pointers[i]);
  }

  return extents;
}

Result<std::vector<Padding>> SampleSet::read(data::SampleReader &reader,
                                             int64_t sample,
                                             Ports &inputs) const {
  const Entry &entry = entries[entryOf(sample)];
  Result<std::vector<rt::Shape>> filled = fill(reader, sample, inputs);
  TUNE_TRY(filled);
  std::vector<rt::Shape> &extents = *filled;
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
  if (sizesOf(sample).empty())
    return tracePadding(entry.graph, extents);
  rt::Graph own = entry.graph;
  const std::vector<bool> shown = findShownLayers(own, sizesOf(sample));
  own.layers.clear();
  own.conditions.clear();
  for (size_t i = 0; i < shown.size(); ++i)
    if (shown[i])
      own.layers.push_back(entry.graph.layers[i]);
  TUNE_TRY(rt::specialize(own, sizesOf(sample)));
  for (size_t i = 0; i < shown.size(); ++i)
    for (rt::TensorId id : entry.graph.layers[i].outputs)
      if (!shown[i])
        std::ranges::fill(own.tensors[id].shape, 0);
  std::vector<Padding> padding = tracePadding(own, extents);
  for (size_t id = 0; id < padding.size(); ++id)
    for (size_t axis = 0; axis < padding[id].size(); ++axis)
      if (const int64_t size = own.tensors[id].shape[axis],
          room = entry.graph.tensors[id].shape[axis];
          size != room) {
        padding[id][axis].resize(size, false);
        padding[id][axis].resize(room, true);
      }
  return padding;
}

} // namespace tune::tuning
