//===- OutputParts.cpp - Unlike quantities in one tensor ------------------===//

#include "tune/Tuning/Analysis/OutputParts.h"

#include "tune/Tuning/Analysis/Origins.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace tune::tuning {
namespace {

using Samples = std::span<const std::span<const float>>;
using Indices = std::vector<int32_t>;

/// Sources whose root mean squares are within this factor share a part.
constexpr double likeSize = 4;
/// Without a concat, the values alone have to show a boundary: a slice is this
/// many times smaller than its part, and half that in most samples.
constexpr double unlikeSize = 8;
constexpr size_t fewestForSize = 3;
constexpr size_t fewestForVariation = 8;
/// A longer axis holds features or places, which differ without being unlike.
constexpr int64_t mostColumns = 32;
/// A probability that is this large on average is a background class.
constexpr double nearlyCertain = 0.75;
/// Values this far below their neighbours are zeros with rounding errors.
constexpr double negligible = 1e-6;
constexpr int32_t noGroup = -1;

/// The root mean square of each of `count` groups of elements, about `centre`
/// if there is one.
std::vector<double> measureGroups(Samples samples, const Indices &groupOf,
                                  size_t count,
                                  std::span<const float> centre = {}) {
  std::vector<double> sums(count), sizes(count);
  for (std::span<const float> sample : samples)
    for (size_t i = 0; i < sample.size(); ++i)
      if (groupOf[i] != noGroup && std::isfinite(sample[i])) {
        double value = double{sample[i]} - (centre.empty() ? 0 : centre[i]);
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

  OutputParts run(std::span<const float> centre) {
    groupOrigins();
    // Parts that are split off join the end of the list, and get their turn.
    for (int32_t part = 0; part < partCount; ++part)
      for (size_t axis = shape.size(); axis-- > 0;) {
        if (shape[axis] > 1 && samples.size() >= fewestForSize)
          splitAlong(part, axis, {});
        if (shape[axis] > 1 && shape[axis] <= mostColumns &&
            samples.size() >= fewestForVariation &&
            !probabilityParts.contains(part))
          splitAlong(part, axis, centre);
      }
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
    int32_t current = noGroup, last = noGroup, probabilities = noGroup;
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
    probabilityParts = {probabilities};
  }

  /// Which of `count` groups are far smaller than all of them together.
  static std::vector<bool> markSmall(Samples samples, const Indices &groupOf,
                                     size_t count,
                                     std::span<const float> centre,
                                     bool isProbability) {
    const std::vector<double> sizes =
        measureGroups(samples, groupOf, count, centre);
    const double largest = std::ranges::max(sizes);
    std::vector<bool> isSmall(count);
    // Classes differ in size by chance, unless one is nearly always chosen.
    if (isProbability && std::ranges::any_of(sizes, [&](double size) {
          return size < nearlyCertain && size * unlikeSize >= largest;
        }))
      return isSmall;
    double squares = 0, present = 0;
    for (double size : sizes) {
      squares += size * size;
      present += size > 0;
    }
    const double usual = isProbability ? largest : std::sqrt(squares / present);
    for (size_t index = 0; index < count; ++index)
      isSmall[index] = sizes[index] * unlikeSize < usual &&
                       sizes[index] > largest * negligible;
    return isSmall;
  }

  /// Along a long axis, a quantity is a block or an eighth of the indices. A
  /// few scattered ones are weak features, and places that are large in some
  /// samples alone are no quantity either.
  bool isQuantity(const std::vector<bool> &isSmall,
                  const Indices &groupOf) const {
    const auto count = std::ranges::count(isSmall, true);
    if (count == 0 || std::ssize(isSmall) <= mostColumns)
      return count > 0;
    if (8 * count < std::ssize(isSmall))
      return findRuns(isSmall).size() == 1 &&
             (count > 1 || isSmall.front() || isSmall.back());
    const size_t half = samples.size() / 2, size = isSmall.size();
    const std::vector<double> first =
        measureGroups(samples.first(half), groupOf, size);
    const std::vector<double> second =
        measureGroups(samples.subspan(half), groupOf, size);
    int64_t lasting = 0;
    for (size_t index = 0; index < size; ++index)
      lasting += !isSmall[index] && first[index] < likeSize * second[index] &&
                 second[index] < likeSize * first[index];
    return 2 * lasting > std::ssize(isSmall) - count;
  }

  /// Makes a new part of the slices that are far smaller than the part.
  void splitAlong(int32_t part, size_t axis, std::span<const float> centre) {
    Indices groupOf = indicesAlong(shape, axis);
    for (size_t i = 0; i < groupOf.size(); ++i)
      if (partOf[i] != part)
        groupOf[i] = noGroup;
    const bool isProbability = probabilityParts.contains(part);
    const std::vector<bool> isSmall =
        markSmall(samples, groupOf, shape[axis], centre, isProbability);
    if (!isQuantity(isSmall, groupOf))
      return;

    constexpr int32_t small = 0, large = 1;
    for (int32_t &group : groupOf)
      if (group != noGroup)
        group = isSmall[group] ? small : large;
    size_t showing = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
      std::vector<double> two =
          measureGroups(samples.subspan(i, 1), groupOf, 2, centre);
      showing += two[small] > 0 && two[small] * unlikeSize / 2 < two[large];
    }
    if (2 * showing <= samples.size())
      return;
    for (size_t i = 0; i < groupOf.size(); ++i)
      if (groupOf[i] == small)
        partOf[i] = partCount;
    if (isProbability)
      probabilityParts.insert(partCount);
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
  std::set<int32_t> probabilityParts;
};

} // namespace

OutputParts findParts(const rt::Graph &graph, const Dataflow &flow,
                      rt::TensorId tensor, Samples samples,
                      std::span<const float> centre) {
  return Splitter(graph, flow, tensor, samples).run(centre);
}

} // namespace tune::tuning
