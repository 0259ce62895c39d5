//===- PrecisionSet.cpp - Sets of precisions ------------------------------===//

#include "tune/Tuning/Plan/PrecisionSet.h"

#include "tune/Support/Suggest.h"

#include <algorithm>

namespace tune::tuning {

PrecisionSet PrecisionSet::all() {
  PrecisionSet set;
  for (rt::Precision precision : rt::allPrecisions)
    set.insert(precision);
  return set;
}

std::vector<rt::Precision> PrecisionSet::members() const {
  std::vector<rt::Precision> list;
  for (rt::Precision precision : rt::allPrecisions)
    if (contains(precision))
      list.push_back(precision);
  return list;
}

bool PrecisionSet::hasStatic() const {
  return std::ranges::any_of(members(), isStatic);
}

bool PrecisionSet::hasNonStatic() const {
  return !std::ranges::all_of(members(), isStatic);
}

Result<PrecisionSet> parsePrecisions(std::span<const std::string> names) {
  if (names.empty())
    return PrecisionSet::all();
  PrecisionSet set;
  for (const std::string &name : names) {
    std::optional<rt::Precision> precision = rt::parsePrecision(name);
    if (!precision) {
      std::vector<std::string> known;
      known.reserve(std::size(rt::allPrecisions));
      for (rt::Precision each : rt::allPrecisions)
        known.emplace_back(toString(each));
      // "int8" is nearer to "cpu" than to what was meant.
      std::string meant = name.starts_with("cpu") ? name : "cpu:" + name;
      return makeError("unknown precision '", name, "' (there are ",
                       quoteNames(known), ")", didYouMean(meant, known));
    }
    set.insert(*precision);
  }
  return set;
}

} // namespace tune::tuning
