//===- Fuse.cpp - The tune-fuse pass --------------------------------------===//

#include "Patterns.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "tune/Dialect/Tune/ControlFlow.h"
#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Transforms/Passes.h"

namespace tune {
#define GEN_PASS_DEF_FUSEPASS
#include "tune/Transforms/Passes.h.inc"
} // namespace tune

using namespace mlir;
using namespace tune;

namespace {

struct Fuse : tune::impl::FusePassBase<Fuse> {
  // Formulas are looked for before canonicalization, which can move a transpose
  // into the middle of one, and again once it has settled. Fusion comes last
  // because it would take the `+ 3` of a hard-sigmoid for a bias.
  enum Stage { AsImported, Layout, Formulas, Layers };

  LogicalResult runStage(Stage stage) {
    RewritePatternSet patterns(&getContext());
    if (stage != AsImported)
      getContext().getLoadedDialect<TuneDialect>()->getCanonicalizationPatterns(
          patterns);
    if (stage != Layout) {
      fusion::addPiecewisePatterns(patterns);
      fusion::addSmoothPatterns(patterns);
      fusion::addNormPatterns(patterns);
      fusion::addSoftmaxPatterns(patterns);
      fusion::addAttentionPatterns(patterns);
    }
    if (stage == Layers) {
      fusion::addFusionPatterns(patterns);
      fusion::addProjectionPatterns(patterns);
      fusion::addSourceClampPatterns(patterns);
    }
    return applyPatternsGreedily(
        getOperation(), std::move(patterns),
        GreedyRewriteConfig().setUseTopDownTraversal().setMaxIterations(
            GreedyRewriteConfig::kNoLimit));
  }

  void runOnOperation() override {
    getOperation()->walk(
        [](FunctionOpInterface function) { flattenControlFlow(function); });
    for (Stage stage : {AsImported, Layout, Formulas, Layers})
      if (failed(runStage(stage)))
        return signalPassFailure();
  }
};

} // namespace
