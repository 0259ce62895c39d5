//===- Split.cpp - How a step divides between threads ---------------------===//

#include "Routines/Split.h"

namespace tune::rt {
namespace {

Split defaultSplit(const Site &site, Split most) {
  // About ten microseconds, below which a hand-off costs more than it saves.
  constexpr int64_t leastElements = 50'000, macsPerElement = 16;
  int64_t inputs = site.operand(0).size();
  int64_t work = inputs + site.result().size();
  for (const Layer &layer : site.layers)
    work += countMacs(site.graph, layer) / macsPerElement;
  if (work < leastElements)
    return Split::None;
  // Every thread reads whatever is not split, so that should be the smaller.
  return most == Split::Channels && site.operand(1).size() > inputs
             ? Split::Channels
             : Split::Rows;
}

} // namespace

Split readSplit(const Site &site, const Parameters &parameters, Split most) {
  if (site.target.threads == 1)
    return Split::None;
  return static_cast<Split>(readParameter(
      parameters, "split", static_cast<int>(defaultSplit(site, most)), 0,
      static_cast<int>(most)));
}

std::vector<Parameters>
withSplits(const Site &site, std::vector<Parameters> candidates, Split most) {
  if (site.target.threads == 1)
    return candidates;
  std::vector<Parameters> all;
  int count = static_cast<int>(most) + 1;
  int first = static_cast<int>(defaultSplit(site, most));
  for (int i = 0; i < count; ++i)
    for (const Parameters &parameters : candidates)
      all.emplace_back(parameters)["split"] = (first + i) % count;
  return all;
}

std::vector<Parameters> splitsAlone(const Site &site) {
  return withSplits(site, {{}}, Split::Rows);
}

int threadsFor(const Site &site, const Parameters &parameters) {
  return readSplit(site, parameters, Split::Rows) == Split::None
             ? 1
             : site.target.threads;
}

} // namespace tune::rt
