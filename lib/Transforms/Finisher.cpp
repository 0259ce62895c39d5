//===- Finisher.cpp - Trial plans as later passes leave them --------------===//

#include "Finisher.h"

#include "Recovery/Step.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Runtime/State.h"
#include "tune/Transforms/Finishing.h"

using namespace mlir;
using namespace tune;

Result<Finisher> Finisher::create(const EntryPoint &entry,
                                  const tuning::SearchProblem &problem,
                                  StringRef mode) {
  CompileOptions checked;
  TUNE_TRY(
      getOption("correct-bias").parse(mode.str(), "correct-bias", checked));
  Finisher finisher(problem);
  finisher.options.data = problem.data;
  finisher.options.jobs = problem.jobs;
  finisher.options.calibration = getCalibrationNotes(entry);
  finisher.inputTypes = getChosenTypes(getInputNotes(entry));
  for (const PortNotes &notes : getOutputNotes(entry))
    if (notes.finalType() != notes.source.type)
      finisher.outputTypes[notes.port.name] = notes.finalType();
  if (problem.data.empty() || !findObstacle(finisher.makeModel({})).empty())
    mode = "off";
  // Its passes over the samples would take longer than all the trials.
  if (mode == "auto" && rt::findLogits(problem.leadGraph()))
    mode = "off";
  finisher.decides = mode == "auto";
  if (!finisher.decides)
    finisher.corrects = mode == "on";
  return finisher;
}

Status Finisher::correct(recovery::Model &model) {
  if (corrects == false)
    return {};
  auto attempt =
      attemptStep(recovery::correctBias, model, options, /*judged=*/!corrects);
  TUNE_TRY(attempt);
  if (attempt->obstacle.empty())
    corrects = attempt->kept;
  return {};
}

recovery::Model
Finisher::makeModel(const tuning::ModelPrecisions &precisions) const {
  recovery::Model model{
      {problem.entries.begin(), problem.entries.end()}, {}, precisions};
  for (const tuning::SearchEntry &facts : problem.facts)
    model.inputs.push_back(facts.inputs);
  return model;
}

std::set<std::string>
Finisher::listRemoved(const tuning::ModelPrecisions &precisions) const {
  std::set<std::string> names;
  if (auto pruned = recovery::pruneSmoothing(makeModel(precisions))) {
    for (const tuning::Entry &entry : problem.entries)
      for (const rt::Layer &layer : entry.graph.layers)
        names.insert(layer.name);
    for (const tuning::Entry &entry : pruned->entries)
      for (const rt::Layer &layer : entry.graph.layers)
        names.erase(layer.name);
  }
  return names;
}

Result<std::vector<tuning::Entry>>
Finisher::buildPlans(const tuning::ModelPrecisions &precisions) {
  recovery::Model model = makeModel(precisions);
  std::vector<tuning::Entry> plans;
  for (Finishing step : finishingOrder) {
    switch (step) {
    case Finishing::PruneSmoothing:
      if (auto pruned = recovery::pruneSmoothing(model))
        model = std::move(*pruned);
      break;
    case Finishing::RoundWeights:
      // It is too slow for a trial.
      break;
    case Finishing::CorrectBias:
      TUNE_TRY(correct(model));
      break;
    case Finishing::Quantize:
      plans = model.entries;
      for (auto [plan, inputs, chosen] :
           llvm::zip(plans, model.inputs, model.precisions)) {
        Result<rt::Graph> graph = tuning::buildPlan(plan.graph, chosen, inputs);
        TUNE_TRY(graph);
        plan.graph = std::move(*graph);
      }
      break;
    case Finishing::ConvertPorts:
      for (auto [plan, entry, inputs] :
           llvm::zip(plans, model.entries, model.inputs))
        tuning::roundAtPorts(plan.graph, entry.graph, inputs, inputTypes,
                             outputTypes);
      break;
    }
  }
  return plans;
}

void Finisher::note(EntryPoints model) const {
  if (!decides || !corrects)
    return;
  for (const EntryPoint &entry : model)
    annotation::search.update(entry.getFunction(),
                              &SearchAttr::Fields::correctsBias, corrects);
}
