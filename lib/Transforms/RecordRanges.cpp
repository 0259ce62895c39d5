//===- RecordRanges.cpp - tune-record-ranges ------------------------------===//

#include "tune/Bridge/Sources.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Calibration/Recording.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_RECORDRANGESPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

/// Errors have been reported.
FailureOr<tuning::NamedModel> readModel(ModuleOp module) {
  std::optional<tuning::NamedModel> found;
  auto read = [&](EntryPoints model) -> Status {
    if (found)
      return makeError("the IR has several models, and a file holds the ranges "
                       "of one");
    if (llvm::any_of(model, std::mem_fn(&EntryPoint::isQuantized)) ||
        tuning::isQuantizedSource(readSources(model.front())))
      return makeError("the model is already quantized and keeps its own "
                       "scales, expected a float model");
    found = getNamedModel(model);
    return {};
  };
  if (failed(forEachModel(module, read)))
    return failure();
  if (!found)
    return report(module, makeError("the IR has no function to calibrate"));
  return std::move(*found);
}

/// The same for a copy that `pass` has run on. Constants belong to the context,
/// so the graphs outlive the copy.
FailureOr<tuning::NamedModel> readAfter(std::unique_ptr<Pass> pass,
                                        ModuleOp module) {
  OwningOpRef<ModuleOp> copy = module.clone();
  PassManager manager(module.getContext(), ModuleOp::getOperationName());
  manager.addPass(std::move(pass));
  if (failed(manager.run(*copy)))
    return failure();
  return readModel(*copy);
}

std::set<std::string> listSourceLayers(const tuning::NamedModel &model) {
  std::set<std::string> names;
  for (const tuning::Entry &entry : model.entries)
    for (const rt::Layer &layer : entry.graph.layers)
      if (!model.generated.contains(layer.name))
        names.insert(layer.name);
  return names;
}

class RecordRangesPass : public impl::RecordRangesPassBase<RecordRangesPass> {
public:
  using Base::Base;

  void runOnOperation() override {
    if (failed(record(getOperation())))
      signalPassFailure();
  }

private:
  template <typename To, typename From>
  friend To tune::copyOptions(const From &);

  LogicalResult record(ModuleOp module) {
    FailureOr<tuning::NamedModel> unfused = readModel(module);
    if (failed(unfused))
      return failure();
    auto canonical = readAfter(createCanonicalizerPass(), module);
    auto fused = readAfter(createFusePass(), module);
    if (failed(canonical) || failed(fused))
      return failure();
    // Without the importer's transposes a network runs much faster.
    if (listSourceLayers(*canonical) == listSourceLayers(*unfused))
      unfused = std::move(canonical);

    Result<tuning::Calibration> result = tuning::recordRanges(
        *unfused, *fused, copyOptions<tuning::RecordingOptions>(*this));
    if (!result)
      return report(module, result.error());
    for (const std::string &warning : result->warnings)
      emitWarning(module.getLoc()) << warning;
    setCalibrationNotes(module, result->notes);
    return success();
  }
};

} // namespace
} // namespace tune
