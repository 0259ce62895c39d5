//===- FoldingBudget.cpp - Bounds on what constants cost ------------------===//

#include "tune/Target/Import/FoldingBudget.h"

#include "tune/Support/Limits.h"

namespace tune::importer {

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
// Or a fuzzer would spend its time filling large constants.
constexpr int64_t shrinkage = 1 << 12;
#else
constexpr int64_t shrinkage = 1;
#endif

Status checkFoldedShape(const Shape &shape) {
  return checkHostShape(shape, limits::maxFoldedElements / shrinkage);
}

void FoldingBudget::earn(int64_t elements) {
  earned += elements * limits::foldingPerStoredElement;
}

Status FoldingBudget::spend(int64_t elements) {
  int64_t most = limits::maxFoldedTotal / shrinkage + earned;
  if (elements > most - spent)
    return makeError("evaluating the model's constants takes more than ", most,
                     " elements, the limit for a model of its size");
  spent += elements;
  return {};
}

Status FoldingBudget::spendOn(const Value &value) {
  if (value.isComputed() || !seen.emplace(value.data).second)
    return {};
  return spend(value.size());
}

} // namespace tune::importer
