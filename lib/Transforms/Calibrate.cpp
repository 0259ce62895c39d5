//===- Calibrate.cpp - tune-calibrate -------------------------------------===//

#include "tune/Bridge/Sources.h"

#include "tune/Bridge/Ranges.h"
#include "tune/Solver/RangeEstimator.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Evaluation/HeldOut.h"

namespace tune {
#define GEN_PASS_DEF_CALIBRATEPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

/// How many calibration samples stand in for validation data.
constexpr int64_t maxReusedSamples = 64;

class CalibratePass : public impl::CalibratePassBase<CalibratePass> {
public:
  using Base::Base;

  void runOnOperation() override {
    if (failed(growToHold(getOperation(), {data, validation})) ||
        failed(forEachFloatModel(
            getOperation(), getArgument(),
            [&](EntryPoints model) { return calibrate(model); })))
      signalPassFailure();
  }

private:
  Status calibrate(EntryPoints model) {
    bool setsRanges = !data.empty() || !ranges.empty();
    if (!setsRanges && validation.empty())
      return makeError("tune-calibrate needs samples: give it data=FILE");
    // A quantized source keeps its parameters, and needs only a reference.
    if (setsRanges && !tuning::isQuantizedSource(readSources(model.front())))
      TUNE_TRY(attachRanges(model));
    else if (!ranges.empty())
      return makeError("the model is already quantized and keeps its own "
                       "scales, so ",
                       ranges, " has no effect");
    if (data.empty() && validation.empty())
      return {};
    std::vector<tuning::Entry> entries = getEntries(model);
    // tune-verify runs when the float weights are gone.
    bool heldOut = !validation.empty() || entries.front().holdOut.setAside > 0;
    auto references =
        heldOut
            ? tuning::recordHeldOut(entries, data, validation,
                                    tuning::SampleUse::Check, jobs)
            : tuning::recordReferences(entries, data, maxReusedSamples, jobs);
    TUNE_TRY(references);
    for (auto [entry, reference] : llvm::zip(model, *references))
      entry.setReference(reference, heldOut);
    return {};
  }

  Status attachRanges(EntryPoints model) {
    Result<std::string> asked =
        method.empty() ? std::string()
                       : solver::normalizeMethod(method.getValue());
    TUNE_TRY(asked);
    tuning::NamedModel named = getNamedModel(model);
    Result<tuning::RangeMethods> methods =
        recipe.empty() ? tuning::RangeMethods{*asked}
                       : tuning::replayMethods(recipe, named.entries, *asked);
    TUNE_TRY(methods);
    std::vector<tuning::PlanInputs> inputs;
    for (const EntryPoint &entry : model)
      inputs.push_back({.granularities = entry.getPlanInputs().granularities,
                        .weightBits = entry.getPlanInputs().weightBits,
                        .target = entry.getExportTarget()});
    Result<tuning::Calibration> result = tuning::calibrate(
        named, {data, *methods, ranges, skipNonFinite, jobs}, inputs);
    TUNE_TRY(result);
    if (!asked->empty() && result->notes.methods.method == tuning::givenMethod)
      return makeError("the method '", *asked,
                       "' has no effect, since all "
                       "ranges come from ",
                       ranges);

    for (const std::string &warning : result->warnings)
      mlir::emitWarning(model.front().getFunction()->getLoc()) << warning;
    for (auto [entry, own] : llvm::zip(model, inputs)) {
      entry.remove({annotation::qparams, annotation::wideQParams});
      for (auto [id, range] : llvm::enumerate(own.ranges))
        if (range)
          setRanges(entry.getValue(id), own, id);
      setCalibrationNotes(entry.getFunction(), result->notes);
    }
    return {};
  }
};

} // namespace
} // namespace tune
