//===- SampleLabels.cpp - Labels matched with an output -------------------===//

#include "SampleLabels.h"

#include "tune/Data/Labels.h"

namespace tune::tuning {

Result<SampleLabels> SampleLabels::read(const SampleSet &set,
                                        const OutputComparer &comparer) {
  auto reader = set.createReader();
  TUNE_TRY(reader);
  if (!(*reader)->hasLabels())
    return makeError("'", set.name(), "' has no labels");
  Result<std::vector<int64_t>> labels = (*reader)->readLabels();
  TUNE_TRY(labels);
  SampleLabels result;
  result.labels = std::move(*labels);
  result.perSample = std::ssize(result.labels) / set.count();
  std::optional<Error> misfit;
  for (size_t output = 0; output < comparer.countOutputs(); ++output) {
    auto classes = comparer.countClasses(output, result.perSample);
    if (!classes)
      continue;
    Status fits =
        data::checkLabels(result.labels, **reader, set.name(),
                          set.graph(0).outputs[output].name, *classes);
    result.labelled = output;
    if (fits)
      return result;
    if (!misfit)
      misfit = fits.error();
  }
  return misfit.value_or(makeError("'", set.name(),
                                   "' has labels, but no output of the model "
                                   "holds one score for each class"));
}

} // namespace tune::tuning
