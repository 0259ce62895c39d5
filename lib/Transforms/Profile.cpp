//===- Profile.cpp - tune-profile -----------------------------------------===//

#include "WantedPrecisions.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Transforms/Passes.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Evaluation/SampleSet.h"
#include "tune/Tuning/Profiling/ProfileCache.h"
#include "tune/Tuning/Profiling/Sharing.h"

namespace tune {
#define GEN_PASS_DEF_PROFILEPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct ProfilePass : PassOn<impl::ProfilePassBase<ProfilePass>, EntryPoints,
                            /*FloatOnly=*/true> {
  using PassOn::PassOn;

  Status runOn(EntryPoints model) override {
    if (threads < 1 || threads > rt::maxThreads)
      return makeError("threads is ", threads.getValue(), ", expected 1 to ",
                       rt::maxThreads);
    if (model.front().getExportTarget() != tuning::ExportTarget::None)
      return estimate(model);
    Result<const tuning::Device *> found = device.connect();
    TUNE_TRY(found);
    Result<rt::Isa> isa = (*found)->selectIsa();
    TUNE_TRY(isa);

    std::optional<tuning::ProfileCache> kept;
    if (!cache.empty())
      kept.emplace(cache, **found, rt::Target{*isa, threads});
    std::vector<tuning::Entry> entries = getEntries(model);
    TUNE_TRY(addSmallerSizes(entries));
    std::vector<tuning::Profile> profiles;
    for (auto [index, entry] : llvm::enumerate(entries)) {
      auto result =
          time(model[std::min(index, model.size() - 1)], entry.graph, **found,
               {*isa, threads}, entries.size() > 1, kept ? &*kept : nullptr);
      TUNE_TRY(result);
      profiles.push_back(std::move(*result));
    }
    if (kept && kept->problem())
      mlir::emitWarning(getOperation().getLoc(), kept->problem()->message);
    if (entries.size() > 1)
      tuning::sharePacking(entries, profiles);
    if (entries.size() > model.size())
      profiles = {tuning::blendProfiles(entries, profiles)};
    for (auto [entry, result] : llvm::zip(model, profiles)) {
      entry.remove({annotation::call, annotation::verification});
      entry.setProfile(result);
      annotation::target.set(entry.getFunction(),
                             {std::string(toString(*isa)), threads});
    }
    return {};
  }

  Status estimate(EntryPoints model) {
    for (EntryPoint &entry : model) {
      auto candidates = list(entry, entry.getGraph(), entry.getPlanInputs(),
                             /*narrows=*/false);
      TUNE_TRY(candidates);
      entry.remove({annotation::call, annotation::verification});
      entry.setProfile(tuning::estimateProfile(entry.getGraph(), *candidates,
                                               entry.getExportTarget()));
      annotation::target.set(entry.getFunction(), {"", threads});
    }
    return {};
  }

  /// Adds a lone entry point again, at some of the samples' sizes.
  Status addSmallerSizes(std::vector<tuning::Entry> &entries) {
    if (data.empty() || entries.size() > 1 ||
        entries.front().graph.sizes.empty())
      return {};
    auto set = tuning::SampleSet::open(entries, data);
    TUNE_TRY(set);
    for (rt::Graph &graph : set->listSmallerGraphs())
      entries.push_back({std::move(graph)});
    return {};
  }

  Result<tuning::Candidates> list(const EntryPoint &entry,
                                  const rt::Graph &graph,
                                  const tuning::PlanInputs &inputs,
                                  bool narrows) {
    auto wanted = findWantedPrecisions(*routines, inputs, narrows);
    TUNE_TRY(wanted);
    Result<tuning::Candidates> candidates =
        tuning::listCandidates(graph, inputs, *wanted, entry.getPins());
    TUNE_TRY(candidates);
    for (auto [layer, pin] : llvm::zip(*candidates, getRoutinePins(entry)))
      if (llvm::is_contained(pin, '/'))
        layer.variant = pin;
    return candidates;
  }

  Result<tuning::Profile> time(const EntryPoint &entry, const rt::Graph &graph,
                               const tuning::Device &timing,
                               const rt::Target &target, bool keepEachPacking,
                               tuning::ProfileCache *kept) {
    tuning::PlanInputs inputs = entry.getPlanInputs();
    auto candidates =
        list(entry, graph, inputs,
             favoursNarrowWeights(target.isa) && inputs.weightBits == 8);
    TUNE_TRY(candidates);
    return tuning::profileGraph(graph, inputs, *candidates, timing, target,
                                keepEachPacking, kept);
  }
};

} // namespace
} // namespace tune
