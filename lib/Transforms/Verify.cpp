//===- Verify.cpp - tune-verify -------------------------------------------===//

#include "mlir/IR/Builders.h"
#include "tune/Transforms/EntryPoint.h"
#include "tune/Transforms/Passes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_VERIFYPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

class VerifyPass : public impl::VerifyPassBase<VerifyPass> {
public:
  using Base::Base;

  void runOnOperation() override {
    if (failed(forEachEntryPoint(
            getOperation(), [&](EntryPoint &entry) { return verify(entry); })))
      signalPassFailure();
  }

private:
  Status measureError(const EntryPoint &entry, const rt::Graph &plan,
                      NamedAttrList &fields) {
    std::optional<tuning::Reference> reference = entry.getReference();
    bool heldOut =
        !reference || entry.getFunction()
                          ->getAttrOfType<DictionaryAttr>(annotation::reference)
                          .contains("held_out");
    if (!reference) {
      if (entry.isQuantized())
        return makeError("there are no float outputs to compare with; run "
                         "tune-calibrate before tune-quantize");
      auto recorded = tuning::recordReference(plan, data, INT64_MAX, jobs);
      TUNE_TRY(recorded);
      reference = std::move(*recorded);
    }
    auto errors = tuning::measureError(plan, data, *reference, jobs);
    TUNE_TRY(errors);

    Builder builder(&getContext());
    SmallVector<Attribute> outputs;
    for (auto [port, error] : llvm::zip(plan.outputs, *errors)) {
      if (error.sqnr() < minSqnr)
        return Error{llvm::formatv("output '{0}' reaches an SQNR of {1:f2} dB, "
                                   "below the minimum of {2:f2} dB",
                                   port.name, error.sqnr(),
                                   minSqnr.getValue())};
      outputs.push_back(builder.getDictionaryAttr(
          {{"name", builder.getStringAttr(port.name)},
           {"sqnr", builder.getF64FloatAttr(error.sqnr())},
           {"top1_agreement",
            builder.getF64FloatAttr(error.top1Agreement())}}));
    }
    fields.set("outputs", builder.getArrayAttr(outputs));
    fields.set("samples",
               builder.getI64IntegerAttr(std::ssize(reference->samples)));
    if (heldOut)
      fields.set("held_out", builder.getUnitAttr());
    return {};
  }

  Status verify(EntryPoint &entry) {
    Result<rt::Graph> plan = entry.getPlan();
    TUNE_TRY(plan);
    Builder builder(&getContext());
    NamedAttrList fields;
    if (!data.empty())
      TUNE_TRY(measureError(entry, *plan, fields));
    else if (minSqnr != VerifyPassOptions().minSqnr)
      return makeError("min-sqnr needs samples: give tune-verify data=FILE");
    if (measureTime) {
      Result<double> time = tuning::measureMilliseconds(
          *plan, entry.getTarget().value_or(EntryPoint::Target()).threads);
      TUNE_TRY(time);
      fields.set("milliseconds", builder.getF64FloatAttr(*time));
    }
    entry.getFunction()->setAttr(annotation::verification,
                                 builder.getDictionaryAttr(fields));
    return {};
  }
};

} // namespace
} // namespace tune
