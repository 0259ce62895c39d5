//===- SampleLabels.cpp - Labels matched with an output -------------------===//

#include "SampleLabels.h"

namespace tune::tuning {

Result<SampleLabels> SampleLabels::read(const SampleSet &set,
                                        const OutputComparer &comparer) {
  auto reader = set.createReader();
  TUNE_TRY(reader);
  if (!(*reader)->hasLabels())
    return makeError("'", set.path(), "' has no labels");
  Result<std::vector<int64_t>> labels = (*reader)->readLabels();
  TUNE_TRY(labels);
  SampleLabels result;
  result.labels = std::move(*labels);
  result.perSample = std::ssize(result.labels) / set.count();
  Result<size_t> output =
      comparer.findLabelledOutput(result.labels, result.perSample);
  if (!output)
    return makeError("'", set.path(), "': ", output.error().message);
  result.labelled = *output;
  return result;
}

} // namespace tune::tuning
