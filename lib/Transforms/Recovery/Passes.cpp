//===- Passes.cpp - The passes of recovery --------------------------------===//

#include "Step.h"

#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Transforms/Passes.h"

namespace tune {
#define GEN_PASS_DEF_EQUALIZEPASS
#define GEN_PASS_DEF_SCALECHANNELSPASS
#define GEN_PASS_DEF_SMOOTHPASS
#define GEN_PASS_DEF_ROTATEPASS
#define GEN_PASS_DEF_PREROUNDPASS
#define GEN_PASS_DEF_PRUNESMOOTHINGPASS
#define GEN_PASS_DEF_ROUNDWEIGHTSPASS
#define GEN_PASS_DEF_CORRECTBIASPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

/// For one of the generated base classes.
template <typename Generated, RecoveryFunction Compute, rt::Scaling... Serves>
struct StepPass : Generated {
  using Generated::Generated;
  template <typename To, typename From>
  friend To tune::copyOptions(const From &);

  void runOnOperation() override {
    if (failed(runRecoveryStep(this->getOperation(),
                               {this->getArgument(),
                                Compute,
                                this->mode,
                                copyOptions<CompileOptions>(*this),
                                {Serves...}})))
      this->signalPassFailure();
  }
};

struct EqualizePass : StepPass<impl::EqualizePassBase<EqualizePass>,
                               recovery::equalize, rt::Scaling::Static> {
  using StepPass::StepPass;
};

struct ScaleChannelsPass
    : StepPass<impl::ScaleChannelsPassBase<ScaleChannelsPass>,
               recovery::scaleChannels, rt::Scaling::Static> {
  using StepPass::StepPass;
};

struct SmoothPass : StepPass<impl::SmoothPassBase<SmoothPass>, recovery::smooth,
                             rt::Scaling::Static> {
  using StepPass::StepPass;
};

struct RotatePass : StepPass<impl::RotatePassBase<RotatePass>, recovery::rotate,
                             rt::Scaling::PerRow> {
  using StepPass::StepPass;
};

struct PreroundPass
    : StepPass<impl::PreroundPassBase<PreroundPass>, recovery::preround,
               rt::Scaling::Static, rt::Scaling::PerRow> {
  using StepPass::StepPass;
};

struct RoundWeightsPass : StepPass<impl::RoundWeightsPassBase<RoundWeightsPass>,
                                   recovery::roundWeights> {
  using StepPass::StepPass;
};

struct CorrectBiasPass : StepPass<impl::CorrectBiasPassBase<CorrectBiasPass>,
                                  recovery::correctBias> {
  using StepPass::StepPass;
};

struct PruneSmoothingPass
    : PassOn<impl::PruneSmoothingPassBase<PruneSmoothingPass>, EntryPoints> {
  Status runOn(EntryPoints model) override { return pruneSmoothing(model); }
};

} // namespace
} // namespace tune
