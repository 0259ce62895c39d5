//===- Passes.cpp - The passes of recovery --------------------------------===//

#include "Step.h"

#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Transforms/Passes.h"

namespace tune {
#define GEN_PASS_DEF_EQUALIZEPASS
#define GEN_PASS_DEF_SMOOTHPASS
#define GEN_PASS_DEF_PRUNESMOOTHINGPASS
#define GEN_PASS_DEF_ROUNDWEIGHTSPASS
#define GEN_PASS_DEF_CORRECTBIASPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct EqualizePass : impl::EqualizePassBase<EqualizePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(runRecoveryStep(
            getOperation(),
            {getArgument(), recovery::equalize, data, mode, recipe, jobs,
             std::vector<std::string>(routines.begin(), routines.end())})))
      signalPassFailure();
  }
};

struct SmoothPass : impl::SmoothPassBase<SmoothPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(runRecoveryStep(
            getOperation(),
            {getArgument(), recovery::smooth, data, mode, recipe, jobs,
             std::vector<std::string>(routines.begin(), routines.end())})))
      signalPassFailure();
  }
};

struct PruneSmoothingPass : impl::PruneSmoothingPassBase<PruneSmoothingPass> {
  void runOnOperation() override {
    if (failed(forEachModel(getOperation(), pruneSmoothing)))
      signalPassFailure();
  }
};

struct RoundWeightsPass : impl::RoundWeightsPassBase<RoundWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(runRecoveryStep(
            getOperation(),
            {getArgument(), recovery::roundWeights, data, mode, recipe, jobs})))
      signalPassFailure();
  }
};

struct CorrectBiasPass : impl::CorrectBiasPassBase<CorrectBiasPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(runRecoveryStep(
            getOperation(),
            {getArgument(), recovery::correctBias, data, mode, recipe, jobs})))
      signalPassFailure();
  }
};

} // namespace
} // namespace tune
