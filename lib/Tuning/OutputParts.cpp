//===- OutputParts.cpp - Unlike quantities in one tensor ------------------===//

#include "tune/Tuning/OutputParts.h"

#include "Origins.h"
#include "tune/Tuning/Masks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::tuning {
namespace {

using Samples = std::span<const std::span<const float>>;
using Indices = std::vector<int32_t>;

/// Sources whose root mean squares are within this factor share a part.
constexpr double likeSize = 4;
/// Without a concat, the values alone have to show a boundary: a gap of this
/// factor, and half of it in each of at least `minSamples` samples.
constexpr double unlikeSize = 16;
constexpr size_t minSamples = 3;
/// Values this far below their neighbours are zeros with rounding errors.
constexpr double negligible = 1e-6;
constexpr int32_t noGroup = -1;

/// The root mean square of each of `count` groups of elements.
std::vector<double> measureGroups(Samples samples, const Indices &groupOf,
                                  size_t count) {
  std::vector<double> sums(count), sizes(count);
  for (std::span<const float> sample : samples)
    for (size_t i = 0; i < sample.size(); ++i)
      if (double value = sample[i]; groupOf[i] != noGroup &&
                                    std::isfinite(value) &&
                                    value > maskedScore) {
        sums[groupOf[i]] += value * value;
        ++sizes[groupOf[i]];
      }
  for (size_t group = 0; group < count; ++group)
    sums[group] = std::sqrt(sums[group] / std::max(sizes[group], 1.0));
  return sums;
}

/// Indices of `sizes`, largest first.
Indices sortBySize(const std::vector<double> &sizes) {
  Indices order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t index) {
    return std::pair(-sizes[index], index);
  });
  return order;
}

/// Each element's index along an axis.
Indices indicesAlong(const rt::Shape &shape, size_t axis) {
  int64_t inner = rt::elementCount(std::span(shape).subspan(axis + 1));
  Indices indices(rt::elementCount(shape));
  for (int64_t i = 0; i < std::ssize(indices); ++i)
    indices[i] = static_cast<int32_t>(i / inner % shape[axis]);
  return indices;
}

/// The start and end of each run of marks.
std::vector<std::pair<size_t, size_t>>
findRuns(const std::vector<bool> &marks) {
  std::vector<std::pair<size_t, size_t>> runs;
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] && (i == 0 || !marks[i - 1]))
      runs.emplace_back(i, i);
    if (marks[i])
      ++runs.back().second;
  }
  return runs;
}

class Splitter {
public:
  Splitter(const rt::Graph &graph, const Dataflow &flow, rt::TensorId tensor,
           Samples samples)
      : graph(graph), shape(graph.tensors[tensor].shape), samples(samples),
        origins(traceOrigins(graph, flow, tensor)) {
    origins.originOf.resize(rt::elementCount(shape));
  }

  OutputParts run() {
    groupOrigins();
    // Parts that are split off join the end of the list, and get their turn.
    for (int32_t part = 0; part < partCount; ++part)
      for (size_t axis = shape.size(); axis-- > 0;)
        if (part != probabilities && exceedsOne(part))
          splitAlong(part, axis);
    if (partCount == 1)
      return {};

    OutputParts parts;
    Indices renumbered(partCount, noGroup);
    for (size_t i = 0; i < partOf.size(); ++i) {
      int32_t &number = renumbered[partOf[i]];
      if (number == noGroup) {
        number = static_cast<int32_t>(parts.names.size());
        std::string name = describe(i);
        if (std::ranges::count(parts.names, name) != 0)
          name += concat(" (part ", number, ")");
        parts.names.push_back(name);
      }
      parts.partOf.push_back(number);
    }
    return parts;
  }

private:
  void groupOrigins() {
    std::vector<double> sizes =
        measureGroups(samples, origins.originOf, origins.list.size());
    Indices order = sortBySize(sizes), partOfOrigin(sizes.size());
    int32_t current = noGroup, last = noGroup;
    double largest = 0;
    for (int32_t origin : order) {
      double size = sizes[origin];
      bool isProbability = origins.list[origin].isProbability;
      // On their own, zeros would have no signal to measure noise against.
      if (last != noGroup && size <= largest * negligible && !isProbability) {
        partOfOrigin[origin] = last;
        continue;
      }
      if (isProbability && probabilities == noGroup)
        probabilities = size > 0 || last == noGroup ? partCount++ : last;
      if (!isProbability && (current == noGroup || size * likeSize < largest)) {
        current = partCount++;
        largest = size;
      }
      last = partOfOrigin[origin] = isProbability ? probabilities : current;
    }
    for (int32_t origin : origins.originOf)
      partOf.push_back(partOfOrigin[origin]);
  }

  /// If not, it may be probabilities, whose sizes differ by chance.
  bool exceedsOne(int32_t part) const {
    return std::ranges::any_of(samples, [&](std::span<const float> sample) {
      for (size_t i = 0; i < sample.size(); ++i)
        if (partOf[i] == part && std::abs(sample[i]) > 1)
          return true;
      return false;
    });
  }

  /// Makes a new part of the indices below the first wide gap in size.
  void splitAlong(int32_t part, size_t axis) {
    if (shape[axis] == 1 || samples.size() < minSamples)
      return;
    Indices groupOf = indicesAlong(shape, axis);
    for (size_t i = 0; i < groupOf.size(); ++i)
      if (partOf[i] != part)
        groupOf[i] = noGroup;
    std::vector<double> sizes = measureGroups(samples, groupOf, shape[axis]);
    Indices order = sortBySize(sizes);
    auto gap = std::ranges::adjacent_find(order, [&](int32_t a, int32_t b) {
      return sizes[a] > sizes[b] * unlikeSize;
    });
    if (gap == order.end() || sizes[gap[1]] <= sizes[*gap] * negligible)
      return;

    // A quantity is a block; scattered indices are a few outlying features.
    std::vector<bool> isLarge(sizes.size());
    for (size_t index = 0; index < sizes.size(); ++index)
      isLarge[index] = sizes[index] >= sizes[*gap];
    if (findRuns(isLarge).size() > 2)
      return;
    constexpr int32_t small = 0, large = 1;
    for (int32_t &group : groupOf)
      if (group != noGroup)
        group = isLarge[group] ? large : small;
    for (size_t i = 0; i < samples.size(); ++i) {
      std::vector<double> two =
          measureGroups(samples.subspan(i, 1), groupOf, 2);
      if (two[small] == 0 || two[small] * unlikeSize / 2 > two[large])
        return;
    }
    for (size_t i = 0; i < groupOf.size(); ++i)
      if (groupOf[i] == small)
        partOf[i] = partCount;
    ++partCount;
  }

  /// Names the part of an element: as slices if it is a few, else by source.
  std::string describe(size_t element) const {
    int32_t part = partOf[element];
    std::string before;
    for (size_t axis = 0; axis < shape.size(); ++axis, before += ":, ") {
      Indices indices = indicesAlong(shape, axis);
      std::vector<bool> marks(shape[axis]);
      int64_t count = 0;
      for (size_t i = 0; i < partOf.size(); ++i)
        if (partOf[i] == part) {
          marks[indices[i]] = true;
          ++count;
        }
      auto runs = findRuns(marks);
      if (runs.size() > 3 || count != std::ranges::count(marks, true) *
                                          std::ssize(partOf) / shape[axis])
        continue;
      std::string name;
      for (auto [start, end] : runs)
        name +=
            concat(name.empty() ? "[" : " and [", before, start, ":", end, "]");
      return name;
    }
    rt::TensorId source = origins.list[origins.originOf[element]].tensor;
    return concat("from '", graph.tensors[source].name, "'");
  }

  const rt::Graph &graph;
  const rt::Shape &shape;
  Samples samples;
  Origins origins;
  Indices partOf;
  int32_t partCount = 0;
  int32_t probabilities = noGroup;
};

} // namespace

OutputParts findParts(const rt::Graph &graph, const Dataflow &flow,
                      rt::TensorId tensor, Samples samples) {
  return Splitter(graph, flow, tensor, samples).run();
}

} // namespace tune::tuning
