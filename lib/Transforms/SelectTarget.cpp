//===- SelectTarget.cpp - tune-select-target ------------------------------===//

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Plan/Recipe.h"

namespace tune {
#define GEN_PASS_DEF_SELECTTARGETPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct SelectTargetPass : impl::SelectTargetPassBase<SelectTargetPass> {
  using Base::Base;

  Status note() {
    Result<tuning::ExportTarget> chosen =
        tuning::parseExportTarget(target.getValue());
    TUNE_TRY(chosen);
    if (!recipe.empty()) {
      const Result<tuning::Recipe> &loaded = recipe.get();
      TUNE_TRY(loaded);
      const tuning::ExportTarget own =
          loaded->entries.empty() ? *chosen : loaded->entries.front().target;
      if (!target.empty() && own != *chosen)
        return makeError(recipe, ": the recipe was made for ", describe(own),
                         ", not ", describe(*chosen));
      chosen = own;
    }
    if (*chosen != tuning::ExportTarget::None)
      for (auto function : getOperation().getOps<mlir::func::FuncOp>())
        annotation::exportTarget.set(function, std::string(toString(*chosen)));
    return {};
  }

  void runOnOperation() override {
    if (failed(report(getOperation(), note())))
      signalPassFailure();
  }
};

} // namespace
} // namespace tune
