//===- SetBudget.cpp - tune-set-budget ------------------------------------===//

#include "tune/Context/Context.h"
#include "tune/Dialect/Tune/States.h"
#include "tune/Runtime/State.h"
#include "tune/Transforms/Passes.h"
#include "tune/Transforms/SearchNotes.h"
#include "tune/Tuning/Evaluation/FindState.h"
#include "tune/Tuning/Evaluation/HeldOut.h"
#include "tune/Tuning/Plan/Recipe.h"

namespace tune {
#define GEN_PASS_DEF_SETBUDGETPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

class SetBudgetPass : public impl::SetBudgetPassBase<SetBudgetPass> {
public:
  using Base::Base;

  void runOnOperation() override {
    // Samples that leave a state out fit only once it is known, and those that
    // are larger than the model only once it has grown.
    auto findStates = [&] {
      return forEachModel(getOperation(),
                          [&](EntryPoints model) { return addStates(model); });
    };
    const rt::Symbols before = listSizes();
    if (failed(findStates()) ||
        failed(growToHold(getOperation(), {data, validation})) ||
        (listSizes() != before && failed(findStates())) ||
        failed(forEachModel(getOperation(),
                            [&](EntryPoints model) { return run(model); })))
      signalPassFailure();
  }

private:
  template <typename To, typename From>
  friend To tune::copyOptions(const From &);

  rt::Symbols listSizes() {
    rt::Symbols sizes;
    for (mlir::Operation &function : getOperation().getOps())
      for (const auto &[symbol, size] : annotation::symbols.of(&function))
        sizes[symbol] = size;
    return sizes;
  }

  Status addStates(EntryPoints model) {
    if ((data.empty() && validation.empty()) ||
        llvm::any_of(model, std::mem_fn(&EntryPoint::isQuantized)))
      return {};
    auto states =
        tuning::findStates(getEntries(model), data.empty() ? validation : data);
    TUNE_TRY(states);
    if (states->empty())
      return {};
    llvm::append_range(*states, model.front().getGraph().states);
    for (EntryPoint &entry : model)
      setStates(entry.getFunction(), *states);
    return {};
  }

  Result<tuning::Budget> readBudget(const EntryPoint &entry) {
    const auto options = copyOptions<CompileOptions>(*this);
    TUNE_TRY(checkRanges(options));
    auto budget = copyOptions<tuning::Budget>(options);
    if (const auto &metric = CompileContext::of(getOperation()).metric)
      budget.metric = metric->limit;
    const tuning::PlanInputs inputs = entry.getPlanInputs();
    const bool mayRound =
        hasIntegers || llvm::any_of(inputs.ranges, [](const auto &range) {
          return range.has_value();
        });
    if (budget.empty() && useDefault &&
        (!data.empty() || (!validation.empty() && mayRound)) &&
        !tuning::isQuantizedSource(inputs.sources))
      budget =
          rt::findLogits(entry.getGraph())
              ? tuning::Budget{.byDefault = true, .maxKl = tuning::defaultMaxKl}
              : tuning::Budget{.minSqnr = tuning::defaultMinSqnr,
                               .byDefault = true};
    if (!budget.empty() && data.empty() && validation.empty())
      return makeError("a budget needs samples: give tune-set-budget "
                       "data=FILE or validation=FILE");
    return budget;
  }

  Result<int64_t> readSetAside(const EntryPoint &entry) {
    auto found = tuning::findRecipeEntry(recipe, entry.getEntry());
    TUNE_TRY(found);
    return found->setAside;
  }

  Status run(EntryPoints model) {
    // Its samples were divided when it was calibrated.
    if (llvm::any_of(model, std::mem_fn(&EntryPoint::isQuantized)))
      return setOnQuantized(model);
    Result<tuning::Budget> budget = readBudget(model.front());
    TUNE_TRY(budget);
    Result<int64_t> recorded =
        recipe.empty() ? int64_t{0} : readSetAside(model.front());
    TUNE_TRY(recorded);
    for (EntryPoint &entry : model) {
      setBudget(entry.getFunction(), *budget);
      entry.remove({annotation::holdOut});
    }
    if (budget->empty() && (*recorded == 0 || data.empty()))
      return {};

    auto counts = tuning::countSamples(getEntries(model), data, validation,
                                       budget->maxAccuracyDrop.has_value());
    TUNE_TRY(counts);
    tuning::HoldOut holdOut =
        recipe.empty() ? tuning::planHoldOut(*budget, *counts, searches)
                       : tuning::replayHoldOut(*recorded, *counts);
    if (holdOut.setAside > 0 && !model.front().getCalibrationMethod().empty() &&
        model.front().getReference())
      return makeError("'", model.front().getGraph().name,
                       "' is calibrated already, so no samples can be set "
                       "aside; run tune-set-budget before tune-calibrate, or "
                       "give it validation samples");
    const int64_t held =
        validation.empty() ? holdOut.setAside : counts->validation;
    for (EntryPoint &entry : model)
      annotation::holdOut.set(entry.getFunction(),
                              {holdOut.setAside, holdOut.searched,
                               held - holdOut.searched, !validation.empty()});
    return {};
  }

  Status setOnQuantized(EntryPoints model) {
    Result<tuning::Budget> budget = readBudget(model.front());
    TUNE_TRY(budget);
    if (!budget->empty() && !budget->byDefault)
      for (EntryPoint &entry : model)
        setBudget(entry.getFunction(), *budget);
    return {};
  }
};

} // namespace
} // namespace tune
