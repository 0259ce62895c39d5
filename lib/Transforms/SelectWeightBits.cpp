//===- SelectWeightBits.cpp - tune-select-weight-bits
//---------------------===//

#include "tune/Bridge/EntryPoint.h"
#include "tune/Transforms/Passes.h"
#include "tune/Tuning/Plan/Recipe.h"

namespace tune {
#define GEN_PASS_DEF_SELECTWEIGHTBITSPASS
#include "tune/Transforms/Passes.h.inc"

namespace {

struct SelectWeightBitsPass
    : PassOn<impl::SelectWeightBitsPassBase<SelectWeightBitsPass>,
             EntryPoint &> {
  using PassOn::PassOn;

  Result<int> decide() {
    if (weightBits != 0 && weightBits != 7 && weightBits != 8)
      return makeError("bits is ", weightBits.getValue(), ", expected 7 or 8");
    int chosen = weightBits == 0 ? 8 : weightBits.getValue();
    if (recipe.empty())
      return chosen;
    const Result<tuning::Recipe> &loaded = recipe.get();
    TUNE_TRY(loaded);
    if (!loaded->entries.empty())
      chosen = loaded->entries.front().weightBits;
    if (weightBits != 0 && weightBits != chosen)
      return makeError(recipe, ": the recipe was made for weights of ", chosen,
                       " bits, not ", weightBits.getValue());
    return chosen;
  }

  Status runOn(EntryPoint &entry) override {
    Result<int> chosen = decide();
    TUNE_TRY(chosen);
    if (entry.isQuantized())
      return {};
    mlir::Operation *function = entry.getFunction();
    function->removeAttr(annotation::weightBits);
    if (*chosen != 8)
      annotation::weightBits.set(function, *chosen);
    return {};
  }
};

} // namespace
} // namespace tune
