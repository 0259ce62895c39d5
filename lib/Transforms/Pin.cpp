//===- Pin.cpp - tune-pin -------------------------------------------------===//

#include "mlir/IR/Builders.h"
#include "tune/Support/CommandLine.h"
#include "tune/Transforms/Passes.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Search/Pinning.h"

namespace tune {
#define GEN_PASS_DEF_PINPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct PinPass
    : PassOn<impl::PinPassBase<PinPass>, EntryPoints, /*FloatOnly=*/true> {
  using PassOn::PassOn;

  Status runOn(EntryPoints model) override {
    std::vector<tuning::PinRule> rules;
    auto isWhole = [](std::string_view text) {
      return llvm::StringRef(text).rsplit('=').second.starts_with("cpu");
    };
    for (const std::string &text : rejoinItems(*pins, isWhole)) {
      Result<tuning::PinRule> rule = tuning::parsePinRule(text);
      TUNE_TRY(rule);
      rules.push_back(std::move(*rule));
    }

    Result<const tuning::Device *> found = device.connect();
    TUNE_TRY(found);
    std::vector<tuning::PinTarget> targets;
    for (const EntryPoint &entry : model) {
      targets.push_back({entry.getGraph(), entry.getPlanInputs(),
                         entry.getLayerNames(), getRoutinePins(entry)});
      if (wideVariance)
        applyPinPattern(tuning::PinPattern::Variance, targets.back(), **found);
      if (wideSubExp)
        applyPinPattern(tuning::PinPattern::SubExp, targets.back(), **found);
    }
    TUNE_TRY(tuning::applyPinRules(rules, targets, **found));

    for (auto [entry, target] : llvm::zip(model, targets)) {
      for (auto [index, pin] : llvm::enumerate(target.pins)) {
        if (pin.empty())
          continue;
        annotation::pin.set(entry.getLayer(index), pin);
        // So tune-profile times this precision and no other.
        entry.setPrecision(index, *rt::precisionOfRoutine(pin));
      }
    }
    return {};
  }
};

} // namespace
} // namespace tune
