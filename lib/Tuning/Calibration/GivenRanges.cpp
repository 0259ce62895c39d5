//===- GivenRanges.cpp - Matching a ranges file with a model --------------===//

#include "tune/Support/Suggest.h"
#include "tune/Tuning/Calibration/TensorNames.h"
#include "tune/Tuning/Plan/Json.h"

namespace tune::tuning {
namespace {

/// What a name in a file stands for.
struct Meaning {
  /// The stored tensor that it is, or is a part of.
  std::string tensor;
  /// In the order in which they outrank each other.
  enum Kind { Stored, Output, Absorbed } kind;
  bool canHaveRange = true;
};

std::map<std::string, Meaning> listMeanings(const NamedModel &model) {
  std::map<std::string, Meaning> meanings;
  auto add = [&](const std::string &name, Meaning meaning) {
    auto [found, isNew] = meanings.emplace(throughJson(name), meaning);
    if (meaning.kind < found->second.kind)
      found->second = meaning;
  };
  for (const Entry &entry : model.entries) {
    std::vector<std::string> names = nameTensors(entry.graph);
    std::vector<std::string> ranged = nameRangedTensors(entry.graph);
    for (size_t id = 0; id < names.size(); ++id)
      if (!names[id].empty())
        add(names[id], {names[id], Meaning::Stored, !ranged[id].empty()});
    for (const auto &[name, id] : entry.graph.outputs)
      add(name, {names[id], Meaning::Output, !ranged[id].empty()});
  }
  for (const auto &[name, layer] : model.absorbedBy)
    add(name, {layer, Meaning::Absorbed});
  return meanings;
}

/// Adds the tensors that hold the same values as one that has a range, and
/// lists the rest.
void spread(Entries entries, GivenRanges &given) {
  std::set<std::string> missing;
  for (const Entry &entry : entries) {
    PlanInputs inputs;
    assignRanges(entry.graph, given.ranges, inputs);
    std::vector<std::string> names = nameRangedTensors(entry.graph);
    for (size_t id = 0; id < names.size(); ++id)
      if (inputs.ranges[id])
        given.ranges[names[id]] = {*inputs.ranges[id], inputs.wideRanges[id]};
      else if (!names[id].empty() && missing.insert(names[id]).second)
        given.missing.push_back(names[id]);
  }
}

} // namespace

Result<GivenRanges> loadGivenRanges(const NamedModel &model,
                                    const RangesInput &input) {
  TUNE_TRY(checkNotRescaled(model.entries));
  const Result<RangesFile> &file = input.get();
  TUNE_TRY(file);
  const std::map<std::string, Meaning> meanings = listMeanings(model);
  GivenRanges given;
  std::vector<std::string> unusable;
  for (const NamedRange &named : file->ranges) {
    auto found = meanings.find(named.name);
    if (found == meanings.end()) {
      std::vector<std::string> known;
      known.reserve(meanings.size());
      for (const auto &[name, meaning] : meanings)
        known.push_back(name);
      return makeError(input, ": the model has no tensor '", named.name, "'",
                       didYouMean(named.name, known));
    }
    const Meaning &meaning = found->second;
    if (!meaning.canHaveRange)
      unusable.push_back(named.name);
    else if (meaning.kind == Meaning::Stored ||
             (meaning.kind == Meaning::Output &&
              !given.ranges.contains(meaning.tensor)))
      given.ranges[meaning.tensor] = named;
  }
  spread(model.entries, given);

  if (!unusable.empty())
    given.warnings.push_back(
        concat(input,
               ": masks and tensors that are not float are never quantized, so "
               "the ranges of ",
               quoteNames(unusable), " have no effect"));
  for (const NamedRange &named : file->ranges)
    if (const Meaning &meaning = meanings.at(named.name);
        meaning.kind == Meaning::Absorbed &&
        std::ranges::count(given.missing, meaning.tensor) != 0)
      given.warnings.push_back(concat(input, ": '", named.name,
                                      "' is never stored, so its range has "
                                      "no effect; give that of '",
                                      meaning.tensor,
                                      "', the layer that absorbed it"));
  return given;
}

} // namespace tune::tuning
