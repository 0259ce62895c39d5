//===- SearchResult.cpp - Chosen precisions back to the IR ----------------===//

#include "SearchResult.h"

#include "tune/Tuning/Profiling/Selection.h"

using namespace mlir;

namespace tune {
namespace {

constexpr double nanosecondsPerMillisecond = 1e6;

void noteLayers(EntryPoint &entry, size_t index,
                const tuning::SearchProblem &problem,
                const tuning::SearchResult &result, bool readsTimes) {

  for (auto [i, precision] : llvm::enumerate(result.precisions[index])) {
    Operation *layer = entry.getLayer(i);
    entry.setPrecision(i, precision);
    StringRef reason = problem.facts[index].candidates[i].floatReason;
    if (result.unconstrained[index][i] != rt::Precision::F32)
      reason = "for accuracy";
    else if (reason.empty())
      reason =
          readsTimes && entry.getExportTarget() == tuning::ExportTarget::None
              ? "faster in float"
              : "between float layers";
    if (precision == rt::Precision::F32)
      annotation::floatReason.set(layer, reason.str());

    auto found = result.sensitivities.find(
        tuning::sharedName(entry.getGraph().layers[i]));
    if (found == result.sensitivities.end())
      continue;
    std::map<std::string, double> decibels;
    for (auto [alone, sqnr] : found->second)
      decibels.emplace(toString(alone), sqnr);
    annotation::sensitivity.set(layer, decibels);
  }
}

/// Nothing if the profile lacks a timing that the precisions need.
std::optional<double>
predictMilliseconds(const EntryPoint &entry,
                    const tuning::Precisions &precisions) {
  const rt::Graph &graph = entry.getGraph();
  const tuning::Profile profile = entry.getProfile();
  if (profile.target != tuning::ExportTarget::None)
    return std::nullopt;
  for (size_t i = 0; i < precisions.size(); ++i)
    if (graph.tensors[graph.layers[i].outputs[0]].type ==
            rt::ElementType::F32 &&
        llvm::none_of(profile.layers[i], [&](const tuning::Timing &timing) {
          return rt::precisionOfRoutine(timing.call.routine.name) ==
                 precisions[i];
        }))
      return std::nullopt;
  Result<double> time = tuning::predictNanoseconds(graph, precisions, profile);
  return time ? std::optional(*time / nanosecondsPerMillisecond) : std::nullopt;
}

} // namespace

void applySearchResult(EntryPoints model, const tuning::SearchProblem &problem,
                       const tuning::SearchResult &result, StringRef method) {

  for (auto [index, entry] : llvm::enumerate(model)) {
    entry.remove({annotation::floatReason, annotation::sensitivity,
                  annotation::qparams, annotation::wideQParams,
                  annotation::call, annotation::verification});
    noteLayers(entry, index, problem, result, method != "bisection");

    const tuning::Precisions &chosen = result.precisions[index];
    SearchAttr::Fields search{
        .method = method.str(),
        .predictedMs = predictMilliseconds(entry, chosen),
        .floatMs = predictMilliseconds(
            entry, tuning::Precisions(chosen.size(), rt::Precision::F32)),
        .qerror = result.qerror,
        .qerrorTarget = result.qerrorTarget,
        .usedChecked = result.usedCheckSamples};
    (problem.allowsFloat() ? search.speedUp : search.speedUpOverUntuned) =
        result.speedUp;
    for (const auto &[cause, tensor, layers] : result.withheld)
      search.withheldRanges.push_back(
          {std::string(tuning::withholdingReasons[cause]), tensor, layers});
    const bool isTimed = entry.getExportTarget() == tuning::ExportTarget::None;
    if (!isTimed)
      search.byteShare = tuning::findByteShare(entry.getGraph(), chosen);
    for (const tuning::SearchPoint &point : result.points)
      search.points.push_back(
          {isTimed ? point.nanoseconds / nanosecondsPerMillisecond : NAN,
           point.sqnr, point.measured, point.meetsBudget, point.chosen,
           point.kl});
    annotation::search.set(entry.getFunction(), search);
  }
}

} // namespace tune
