//===- Calibrate.cpp - tune-calibrate -------------------------------------===//

#include "Sources.h"

#include "mlir/IR/Builders.h"
#include "tune/Transforms/EntryPoint.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Calibration.h"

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
    if (failed(forEachFloatEntryPoint(
            getOperation(), getArgument(),
            [&](EntryPoint &entry) { return calibrate(entry); })))
      signalPassFailure();
  }

private:
  Status calibrate(EntryPoint &entry) {
    if (data.empty())
      return makeError("tune-calibrate needs samples: give it data=FILE");
    const rt::Graph &graph = entry.getGraph();
    // A quantized source keeps its parameters, and needs only a reference.
    bool keepsSource = tuning::isQuantizedSource(readSources(entry));
    Result<tuning::Calibration> result =
        keepsSource ? tuning::Calibration()
                    : tuning::calibrate(graph, data, method.getValue(), jobs);
    TUNE_TRY(result);
    // tune-verify runs when the float weights are gone.
    bool heldOut = !validation.empty();
    Result<tuning::Reference> reference =
        tuning::recordReference(graph, heldOut ? validation : data,
                                heldOut ? INT64_MAX : maxReusedSamples, jobs);
    TUNE_TRY(reference);
    entry.setReference(*reference, heldOut);
    if (keepsSource)
      return {};

    mlir::Builder builder(&getContext());
    entry.remove({annotation::qparams});
    for (auto [id, range] : llvm::enumerate(result->ranges))
      if (range)
        entry.setTensorAttr(
            id, annotation::range,
            builder.getDenseF32ArrayAttr({range->min, range->max}));
    entry.getFunction()->setAttr(
        annotation::calibration,
        builder.getDictionaryAttr(
            {{"method", builder.getStringAttr(method)},
             {"samples", builder.getI64IntegerAttr(result->samples)}}));
    return {};
  }
};

} // namespace
} // namespace tune
