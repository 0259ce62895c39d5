//===- Finisher.cpp - Trial plans as later passes leave them --------------===//

#include "Finisher.h"

#include "tune/Bridge/PortNotes.h"
#include "tune/Bridge/Ranges.h"

using namespace mlir;
using namespace tune;

Result<Finisher> Finisher::create(const EntryPoint &entry,
                                  const tuning::SearchProblem &problem,
                                  StringRef mode) {
  if (!llvm::is_contained<StringRef>({"auto", "on", "off"}, mode))
    return makeError("correct-bias is '", mode, "', expected auto, on or off");
  Finisher finisher(problem);
  finisher.options.data = problem.data;
  finisher.options.jobs = problem.jobs;
  finisher.options.calibration = getCalibrationNotes(entry);
  finisher.inputTypes = getChosenTypes(getInputNotes(entry));
  for (const PortNotes &notes : getOutputNotes(entry))
    if (notes.finalType() != notes.source.type)
      finisher.outputTypes[notes.port.name] = notes.finalType();
  bool keepsSource =
      llvm::any_of(problem.lead().inputs.sources, [](const auto &source) {
        return !source.parameters.empty() || !source.constants.weights.empty();
      });
  if (problem.data.empty() || keepsSource)
    mode = "off";
  finisher.decides = mode == "auto";
  if (!finisher.decides)
    finisher.corrects = mode == "on";
  return finisher;
}

Status Finisher::correct(recovery::Model &model) {
  if (corrects == false)
    return {};
  recovery::Outcome corrected = recovery::correctBias(model, options);
  TUNE_TRY(corrected);
  if (!*corrected)
    return {};
  if (!corrects) {
    auto verdict = recovery::compare(model, **corrected, options);
    TUNE_TRY(verdict);
    corrects = verdict->helps;
  }
  if (*corrects)
    model = std::move(**corrected);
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
  if (std::optional<recovery::Model> pruned = recovery::pruneSmoothing(model))
    model = std::move(*pruned);
  TUNE_TRY(correct(model));
  for (auto [entry, inputs, chosen] :
       llvm::zip(model.entries, model.inputs, model.precisions)) {
    Result<rt::Graph> plan = tuning::buildPlan(entry.graph, chosen, inputs);
    TUNE_TRY(plan);
    tuning::roundAtPorts(*plan, entry.graph, inputs, inputTypes, outputTypes);
    entry.graph = std::move(*plan);
  }
  return std::move(model.entries);
}

void Finisher::note(EntryPoints model) const {
  if (!decides || !corrects)
    return;
  for (const EntryPoint &entry : model)
    annotation::search.update(entry.getFunction(),
                              &SearchAttr::Fields::correctsBias, corrects);
}
