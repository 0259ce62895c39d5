//===- FitTarget.cpp - tune-fit-target ------------------------------------===//

#include "Fusion/Replacement.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/Unroll.h"
#include "tune/Target/TFLite/Export.h"
#include "tune/Transforms/Passes.h"

#include <cmath>

namespace tune {
#define GEN_PASS_DEF_FITTARGETPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

void splitActivation(UnaryOp unary) {
  const auto [kind, args] = unary.getOp().activation();
  const auto [alpha, beta] = args;
  const bool isGate = kind == ActivationKind::HardSigmoid && alpha > 0 &&
                      std::isnormal(1 / alpha) && std::isfinite(beta / alpha);
  if ((kind != ActivationKind::Silu && !isGate) || !isRewritable(unary))
    return;
  mlir::PatternRewriter rewriter(unary.getContext());
  fusion::Replacement parts(rewriter, unary);
  const mlir::Value x = unary.getInput();
  const size_t rank = unary.getType().getRank();
  const mlir::Value inner =
      isGate ? parts.helper(op::Binary{BinaryKind::Add,
                                       {ActivationKind::Clamp, {0, 1 / alpha}}},
                            {x, parts.scalar(beta / alpha, rank)})
             : parts.helper(op::Unary{{ActivationKind::Sigmoid}}, {x});
  std::ignore = parts.finish(
      parts.layer(op::Binary{BinaryKind::Mul},
                  {inner, isGate ? parts.scalar(alpha, rank) : x}));
}

struct FitTargetPass : impl::FitTargetPassBase<FitTargetPass> {
  Status fit() {
    for (auto function : getOperation().getOps<mlir::func::FuncOp>()) {
      const auto target = *parseEnum<tuning::ExportTarget>(
          annotation::exportTarget.of(function));
      if (!hasTFLiteOps(target))
        continue;
      TUNE_TRY(checkTFLiteExport(getOperation(), target));
      fixSizes(function);
      // ONE's users need these in integers too, and each step of the search as
      // a file.
      if (target == tuning::ExportTarget::One)
        TUNE_TRY(expandForExport(function, "export to circle"));
      function.walk(splitActivation);
    }
    return {};
  }

  void runOnOperation() override {
    if (failed(report(getOperation(), fit())))
      signalPassFailure();
  }
};

} // namespace
} // namespace tune
