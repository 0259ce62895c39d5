//===- Fuse.cpp - The tune-fuse pass --------------------------------------===//

#include "Patterns.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "tune/Transforms/Fusion/Fusion.h"

namespace tune {
#define GEN_PASS_DEF_FUSEPASS
#include "tune/Transforms/Fusion/Fusion.h.inc"
} // namespace tune

using namespace mlir;
using namespace tune;

namespace {

struct Fuse : tune::impl::FusePassBase<Fuse> {
  // Each stage adds patterns to the last one's. Fusion comes last because it
  // would take the `+ 3` of a hard-sigmoid for a bias.
  enum Stage { Layout, Activations, Layers };

  LogicalResult runStage(Stage stage) {
    RewritePatternSet patterns(&getContext());
    getContext().getLoadedDialect<TuneDialect>()->getCanonicalizationPatterns(
        patterns);
    if (stage >= Activations)
      fusion::addActivationPatterns(patterns);
    if (stage >= Layers)
      fusion::addFusionPatterns(patterns);
    return applyPatternsGreedily(
        getOperation(), std::move(patterns),
        GreedyRewriteConfig().setUseTopDownTraversal().setMaxIterations(
            GreedyRewriteConfig::kNoLimit));
  }

  void runOnOperation() override {
    for (Stage stage : {Layout, Activations, Layers})
      if (failed(runStage(stage)))
        return signalPassFailure();
  }
};

} // namespace
