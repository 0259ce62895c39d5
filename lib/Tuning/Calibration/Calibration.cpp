//===- Calibration.cpp - Ranges from samples ------------------------------===//

#include "tune/Tuning/Calibration/Calibration.h"

#include "Auto.h"
#include "Gather.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Solver/RangeEstimator.h"
#include "tune/Support/Suggest.h"
#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Plan/Json.h"
#include "tune/Tuning/Plan/Recipe.h"

#include <algorithm>

namespace tune::tuning {
namespace {

/// A decoder's precisions need no ranges, so few sequences give them.
constexpr int64_t mostSequences = 4;

void assignAll(Entries entries, const RangeMap &ranges,
               std::span<PlanInputs> inputs) {
  for (size_t i = 0; i < entries.size(); ++i)
    assignRanges(entries[i].graph, ranges, inputs[i]);
}

/// A branch keeps no ranges unless the search and the check both see it run.
void dropUncheckedBranches(Entries entries, const SampleSet &set,
                           std::span<PlanInputs> inputs) {
  for (size_t entry = 0;
       entry < entries.size() && entries.front().holdOut.setAside > 0;
       ++entry) {
    const rt::Graph &graph = entries[entry].graph;
    if (!rt::hasControlFlow(graph))
      continue;
    const std::vector<rt::Scope> scopes = rt::listScopes(graph);
    for (SampleUse use : {SampleUse::Search, SampleUse::Check}) {
      const std::vector<int64_t> samples =
          set.pickHeldOut(use, false, INT64_MAX);
      for (size_t i = 0; i < scopes.size(); ++i)
        if (!scopes[i].guard.empty() &&
            std::ranges::none_of(samples, [&](int64_t sample) {
              return set.entryOf(sample) == entry &&
                     rt::evaluate(scopes[i].guard, set.sizesOf(sample)) != 0;
            }))
          setResults(inputs[entry].ranges, graph.layers[i], std::nullopt);
    }
  }
}

/// Takes in the ranges file, and settles the methods as far as that goes.
Status applyGiven(const NamedModel &model, const CalibrationOptions &options,
                  std::span<PlanInputs> inputs, Calibration &calibration) {
  Result<GivenRanges> given = loadGivenRanges(model, options.ranges);
  TUNE_TRY(given);
  assignAll(model.entries, given->ranges, inputs);
  calibration.warnings = given->warnings;

  RangeMethods &methods = calibration.notes.methods;
  for (const auto &[name, method] : methods.tensors)
    if (method == givenMethod && !given->ranges.contains(name))
      return makeError(options.ranges, " lacks tensor '", name,
                       "', whose range was given when the recipe was made");
  if (options.data.empty() || given->missing.empty() ||
      methods.method == givenMethod) {
    methods = {std::string(givenMethod)};
    if (!given->missing.empty())
      calibration.warnings.push_back(concat(
          options.ranges, " has no range for ", quoteNames(given->missing),
          ", so the layers around them cannot be quantized; add them, or give "
          "samples too"));
    return {};
  }
  for (const auto &[name, range] : given->ranges)
    methods.tensors[name] = givenMethod;
  return {};
}

Result<Statistics> gatherAll(Entries entries, const SampleSet &set,
                             const CalibrationOptions &options,
                             const RangeMethods &methods) {
  Result<bool> histograms = readsHistograms(methods);
  TUNE_TRY(histograms);
  GatherOptions gather{{}, *histograms, options.skipNonFinite, options.jobs};
  for (int64_t sample = 0; sample < set.count(); ++sample)
    gather.samples.push_back({sample, SampleRecord::SetAside});
  if (methods.method != givenMethod)
    for (int64_t sample :
         set.pick(set.holdsSequences() ? mostSequences : INT64_MAX))
      gather.samples[sample].use = SampleRecord::Counted;
  std::vector<Probe> probes;
  probes.reserve(entries.size());
  for (size_t entry = 0; entry < entries.size(); ++entry)
    probes.push_back(probeAll(set.graph(entry)));
  return gatherStatistics(set, probes, gather);
}

} // namespace

Result<RangeMethods> replayMethods(const RecipeInput &recipe, Entries entries,
                                   const std::string &method) {
  auto found = findRecipeEntry(recipe, entries.front());
  TUNE_TRY(found);
  // Such a recipe was made without samples, so no trial could be of use.
  if (found->method.empty() || found->method == "recorded")
    return RangeMethods{method.empty() ? "minmax" : method};

  auto saved = found->method == givenMethod
                   ? found->method
                   : solver::normalizeMethod(found->method);
  if (!saved)
    return makeError(recipe, ": ", saved.error().message);
  if (!method.empty() && method != *saved)
    return makeError(recipe, " was made with the method '", *saved, "', not '",
                     method, "'");
  RangeMethods methods{*saved, found->chosenMethod};
  for (const Entry &entry : entries)
    for (const std::string &name : nameTensors(entry.graph))
      for (const std::string &spelling : {name, throughJson(name)})
        if (auto own = found->tensorMethods.find(spelling);
            own != found->tensorMethods.end())
          methods.tensors[name] = own->second;
  return methods;
}

Result<Calibration> calibrate(const NamedModel &model,
                              const CalibrationOptions &options,
                              std::span<PlanInputs> inputs) {
  Calibration calibration{{options.methods}};
  RangeMethods &methods = calibration.notes.methods;
  if (methods.method.empty())
    methods.method = solver::autoMethod;
  methods.method = adaptMethod(methods.method, model.entries);
  if (!options.ranges.empty())
    TUNE_TRY(applyGiven(model, options, inputs, calibration));
  else if (methods.method == givenMethod ||
           std::ranges::any_of(methods.tensors, [](const auto &tensor) {
             return tensor.second == givenMethod;
           }))
    return makeError("the recipe was made with a ranges file; give that too "
                     "(--ranges)");
  if (options.data.empty())
    return calibration;

  // An earlier calibration has no say in which samples count.
  std::vector<Entry> entries = model.entries;
  for (Entry &entry : entries)
    entry.leftOut.clear();
  Result<SampleSet> set = SampleSet::open(entries, options.data);
  TUNE_TRY(set);
  // Even if all ranges are given, later passes must know of bad samples.
  Result<Statistics> statistics = gatherAll(entries, *set, options, methods);
  TUNE_TRY(statistics);
  TUNE_TRY(reviewSamples(
      *statistics, options.data.name(),
      [&](int64_t sample) { return set->describe(sample); }, calibration));

  Estimates estimates(*statistics, calibration.notes.offScale);
  if (methods.method == solver::autoMethod && methods.chosen.empty())
    TUNE_TRY(chooseMethods(entries, *set, estimates,
                           {.inputs = inputs, .jobs = options.jobs}, methods));
  Result<RangeMap> ranges = estimates.estimate(methods);
  TUNE_TRY(ranges);
  assignAll(entries, *ranges, inputs);
  dropUncheckedBranches(entries, *set, inputs);
  return calibration;
}

Status recalibrate(Entries entries, const data::Samples &data,
                   const CalibrationNotes &notes,
                   std::span<const std::string> tensors, int64_t maxSamples,
                   int jobs, std::span<PlanInputs> inputs) {
  for (const std::string &name : tensors)
    if (notes.isGiven(name))
      return makeError("the range of tensor '", name,
                       "' was given, so it cannot be measured anew");
  if (tensors.empty())
    return {};
  Result<bool> histograms = readsHistograms(notes.methods);
  TUNE_TRY(histograms);
  Result<SampleSet> set = SampleSet::open(entries, data);
  TUNE_TRY(set);
  std::vector<Probe> probes;
  probes.reserve(entries.size());
  for (size_t entry = 0; entry < entries.size(); ++entry)
    probes.push_back(probeSome(set->graph(entry), tensors));
  Result<Statistics> statistics =
      gatherStatistics(*set, probes,
                       {.samples = countAll(set->pick(maxSamples)),
                        .histograms = *histograms,
                        .jobs = jobs});
  TUNE_TRY(statistics);
  Result<RangeMap> ranges =
      Estimates(*statistics, notes.offScale).estimate(notes.methods);
  TUNE_TRY(ranges);
  assignAll(entries, *ranges, inputs);
  return {};
}

} // namespace tune::tuning
