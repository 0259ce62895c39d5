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

  bool isDecoder() {
    return getOperation()
        ->walk([](CachedAttentionOp) { return WalkResult::interrupt(); })
        .wasInterrupted();
  }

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
      fusion::addCachePatterns(patterns);
      fusion::addUnflattenPatterns(patterns);
    }
    if (stage == Layers) {
      fusion::addFusionPatterns(patterns, isDecoder());
      fusion::addProjectionPatterns(patterns);
      fusion::addSourceClampPatterns(patterns);
    }
    return applyPatternsGreedily(
        getOperation(), std::move(patterns),
        GreedyRewriteConfig().setUseTopDownTraversal().setMaxIterations(
            GreedyRewriteConfig::kNoLimit));
  }

  bool rewriteBodies(bool (*rewrite)(Block &)) {
    bool changed = false;
    getOperation()->walk([&](FunctionOpInterface function) {
      for (Block &block : function.getFunctionBody())
        changed |= rewrite(block);
    });
    return changed;
  }

  void runOnOperation() override {
    getOperation()->walk(
        [](FunctionOpInterface function) { flattenControlFlow(function); });
    for (Stage stage : {AsImported, Layout, Formulas, Layers})
      if (failed(runStage(stage)))
        return signalPassFailure();
    // A layer that has lost a reader may now be fused.
    while (rewriteBodies(fusion::shareMasks) ||
           rewriteBodies(fusion::hoistSlices))
      if (failed(runStage(Layers)))
        return signalPassFailure();
  }
};

} // namespace
