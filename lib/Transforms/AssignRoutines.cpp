//===- AssignRoutines.cpp - tune-assign-routines --------------------------===//

#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Support/InputLog.h"
#include "tune/Transforms/Passes.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Plan/Recipe.h"
#include "tune/Tuning/Profiling/Selection.h"
#include "tune/Tuning/Search/Pinning.h"

namespace tune {
#define GEN_PASS_DEF_ASSIGNROUTINESPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct Decision {
  std::vector<rt::Call> calls;
  TargetAttr::Fields target;
};

class AssignRoutinesPass
    : public impl::AssignRoutinesPassBase<AssignRoutinesPass> {
public:
  using Base::Base;

  void runOnOperation() override {
    mlir::ModuleOp module = getOperation();
    tuning::Recipe made;
    auto assignAll = [&](EntryPoints model) -> Status {
      for (size_t index = 0; index < model.size(); ++index)
        TUNE_TRY(assign(model, index, made));
      return {};
    };
    if (failed(forEachModel(module, assignAll)) ||
        failed(report(module, save(made))))
      signalPassFailure();
  }

private:
  Result<Decision> fromRecipe(const EntryPoint &entry) {
    auto found = tuning::findRecipeEntry(recipe, entry.getEntry());
    TUNE_TRY(found);
    auto calls =
        tuning::replayCalls(*found, entry.getGraph(), entry.getLayerNames());
    if (!calls)
      return makeError(recipe, ": ", calls.error().message);
    if (auto ignored = tuning::listIgnored(*found, entry.getLayerNames());
        !ignored.empty())
      mlir::emitWarning(entry.getFunction()->getLoc())
          << recipe.name() << ": " << ignored.front()
          << " is unknown here, and is ignored"
          << (ignored.size() > 1 ? concat(" with ", ignored.size() - 1, " more")
                                 : "");
    return Decision{*calls, {found->isa, found->threads}};
  }

  Result<Decision> fromProfile(EntryPoints model, size_t index) {
    const EntryPoint &entry = model[index];
    tuning::Profile profile = getSummedProfile(model, index);
    tuning::keepPinnedTimings(getRoutinePins(entry), profile.layers);
    auto calls = tuning::chooseCalls(entry.getGraph(), profile.layers);
    TUNE_TRY(calls);
    TargetAttr::Fields untimed{"", std::max<int>(threads, 1)};
    return Decision{
        *calls, annotation::target.get(entry.getFunction()).value_or(untimed)};
  }

  Status assign(EntryPoints model, size_t index, tuning::Recipe &made) {
    EntryPoint &entry = model[index];
    if (threads < 0 || threads > rt::maxThreads)
      return makeError("threads is ", threads.getValue(), ", expected 0 to ",
                       rt::maxThreads);
    TUNE_TRY(entry.checkTypesAreFinal());
    TUNE_TRY(checkPortsAreFinal(entry));
    Result<Decision> decision =
        recipe.empty() ? fromProfile(model, index) : fromRecipe(entry);
    TUNE_TRY(decision);
    if (threads != 0 && threads != decision->target.threads)
      return makeError(recipe.empty() ? "the profile" : recipe.name(),
                       " was made for a thread count of ",
                       decision->target.threads, ", not ", threads.getValue());

    entry.remove({annotation::verification});
    // Reports and recipes would take the estimates for times.
    if (entry.getExportTarget() != tuning::ExportTarget::None)
      entry.remove({annotation::timings});
    entry.setCalls(decision->calls);
    annotation::target.set(entry.getFunction(), decision->target);
    Result<tuning::RecipeEntry> own = readDecisions(entry);
    TUNE_TRY(own);
    made.entries.push_back(std::move(*own));
    return {};
  }

  Status save(const tuning::Recipe &made) {
    if (saveRecipe.empty())
      return {};
    if (made.entries.empty())
      return makeError("the module has no function to save a recipe for");
    InputLog::allowUpdate(recipe.name(), saveRecipe.name());
    return saveRecipe.write(tuning::formatRecipe(made));
  }
};

} // namespace

Result<tuning::RecipeEntry> readDecisions(const EntryPoint &entry) {
  Result<rt::Graph> plan = entry.getPlan();
  TUNE_TRY(plan);
  tuning::RecipeEntry made = tuning::makeRecipeEntry(
      *plan, tuning::identifyStructure(entry.getEntry()),
      static_cast<int>(entry.getTarget().threads),
      entry.getCalibrationMethod());
  tuning::RangeMethods methods = getCalibrationNotes(entry).methods;
  made.chosenMethod = methods.chosen;
  made.tensorMethods = methods.tensors;
  for (auto [number, layer] : llvm::enumerate(plan->layers))
    if (entry.getLayer(number)->hasAttr(annotation::granularity))
      made.perTensor.push_back(layer.name);
  made.weightBits = entry.getPlanInputs().weightBits;
  made.target = entry.getExportTarget();
  made.setAside = entry.getEntry().holdOut.setAside;
  made.recovery = entry.getKeptSteps();
  made.inputTypes = getChosenTypes(getInputNotes(entry));
  made.outputTypes = getChosenTypes(getOutputNotes(entry));
  return made;
}

} // namespace tune
