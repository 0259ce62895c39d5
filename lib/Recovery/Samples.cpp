//===- Samples.cpp - The samples to fit to and to judge on ----------------===//

#include "Samples.h"

#include "tune/Recovery/Recovery.h"
#include "tune/Runtime/Ops.h"

#include <algorithm>

namespace tune::recovery {
namespace {

constexpr int64_t usualCount = 32;
constexpr int64_t largestCount = 512;
constexpr size_t fewestToSplit = 8;
/// What samples beyond the usual count may cost: in work, and in the elements
/// of one tensor for all of them.
constexpr int64_t macBudget = int64_t{1} << 37;
constexpr int64_t elementBudget = int64_t{1} << 21;

/// Evenly spread ones, as many as may be held with `elements` each.
std::vector<int64_t> thin(std::span<const int64_t> samples, int64_t elements) {
  // So large a tensor has many rows to learn from.
  const int64_t least =
      elements > elementBudget / 4 ? usualCount / 2 : usualCount;
  size_t count =
      std::min(std::ssize(samples), std::max(elementBudget / elements, least));
  std::vector<int64_t> kept(count);
  for (size_t i = 0; i < count; ++i)
    kept[i] = samples[i * samples.size() / count];
  return kept;
}

} // namespace

/// Each token is a row for every layer, so few sequences suffice.
SampleSplit splitSequences(const tuning::SampleSet &set) {
  constexpr int64_t fittedTokens = 1024, triedTokens = 384;
  constexpr size_t fewest = 2;
  SampleSplit split;
  int64_t fitted = 0, tried = 0;
  for (int64_t sample : set.pick(largestCount)) {
    if (split.fit.size() > split.trial.size() &&
        (tried < triedTokens || split.trial.size() < fewest)) {
      split.trial.push_back(sample);
      tried += set.countTokens(sample);
    } else if (fitted < fittedTokens || split.fit.size() < fewest) {
      split.fit.push_back(sample);
      fitted += set.countTokens(sample);
    }
  }
  split.held = split.fit;
  if (split.trial.empty())
    split.trial = split.fit;
  return split;
}

int64_t countSamples(tuning::Entries entries) {
  int64_t count = largestCount;
  for (const tuning::Entry &entry : entries) {
    int64_t macs = 1;
    for (const rt::Layer &layer : entry.graph.layers)
      macs += rt::countMacs(entry.graph, layer);
    count = std::min(count, macBudget / macs);
  }
  return std::max(count, 4 * usualCount);
}

SampleSplit splitSamples(const tuning::SampleSet &set,
                         tuning::Entries entries) {
  if (set.holdsSequences())
    return splitSequences(set);
  std::vector<int64_t> picked = set.pick(countSamples(entries));
  if (picked.size() < fewestToSplit)
    return {picked, picked, picked};
  SampleSplit split;
  const size_t period =
      std::clamp<int64_t>(std::ssize(picked) / usualCount, 2, 4);
  for (size_t i = 0; i < picked.size(); ++i)
    (i % period == 1 ? split.trial : split.fit).push_back(picked[i]);

  int64_t largest = 1;
  int64_t largestOutput = 1;
  for (const tuning::Entry &entry : entries) {
    const rt::Graph &graph = entry.graph;
    for (const rt::Tensor &tensor : graph.tensors)
      if (!tensor.isConstant())
        largest = std::max(largest, tensor.size());
    for (const rt::Port &port : graph.outputs)
      largestOutput =
          std::max(largestOutput, graph.tensors[port.tensor].size());
  }
  split.held = thin(split.fit, largest);
  split.trial = thin(split.trial, largestOutput);
  return split;
}

Result<std::vector<int64_t>> listLearnedSamples(tuning::Entries entries,
                                                const data::Samples &data) {
  auto set = tuning::SampleSet::open(entries, data);
  TUNE_TRY(set);
  return splitSamples(*set, entries).fit;
}

std::vector<int64_t> samplesOf(const tuning::SampleSet &set, size_t entry,
                               std::span<const int64_t> samples) {
  std::vector<int64_t> own;
  for (int64_t sample : samples)
    if (set.entryOf(sample) == entry)
      own.push_back(sample);
  return own;
}

} // namespace tune::recovery
