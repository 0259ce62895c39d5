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
    if (method.empty())
      method = "minmax";
    if (failed(forEachFloatModel(
            getOperation(), getArgument(),
            [&](EntryPoints model) { return calibrate(model); })))
      signalPassFailure();
  }

private:
  Status calibrate(EntryPoints model) {
    if (data.empty())
      return makeError("tune-calibrate needs samples: give it data=FILE");
    std::vector<tuning::Entry> entries = getEntries(model);
    // A quantized source keeps its parameters, and needs only a reference.
    bool keepsSource = tuning::isQuantizedSource(readSources(model.front()));
    Result<tuning::Calibration> result =
        keepsSource ? tuning::Calibration()
                    : tuning::calibrate(entries, data, method.getValue(), jobs);
    TUNE_TRY(result);
    // tune-verify runs when the float weights are gone.
    bool heldOut = !validation.empty();
    auto references =
        tuning::recordReferences(entries, heldOut ? validation : data,
                                 heldOut ? INT64_MAX : maxReusedSamples, jobs);
    TUNE_TRY(references);
    for (auto [entry, reference] : llvm::zip(model, *references))
      entry.setReference(reference, heldOut);
    for (auto [entry, ranges] : llvm::zip(model, result->ranges))
      attach(entry, ranges, result->samples);
    return {};
  }

  void attach(EntryPoint &entry, const tuning::Ranges &ranges,
              int64_t samples) {
    mlir::Builder builder(&getContext());
    entry.remove({annotation::qparams, annotation::wideQParams});
    for (auto [id, range] : llvm::enumerate(ranges))
      if (range)
        entry.setTensorAttr(
            id, annotation::range,
            builder.getDenseF32ArrayAttr({range->min, range->max}));
    entry.getFunction()->setAttr(
        annotation::calibration,
        builder.getDictionaryAttr(
            {{"method", builder.getStringAttr(method)},
             {"samples", builder.getI64IntegerAttr(samples)}}));
  }
};

} // namespace
} // namespace tune
