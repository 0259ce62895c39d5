//===- Labels.h - Labels that suit a model's classes ------------*- C++ -*-===//

#ifndef TUNE_DATA_LABELS_H
#define TUNE_DATA_LABELS_H

#include "tune/Data/SampleSource.h"

namespace tune::data {

/// Fails unless `labels`, which `reader` gave, number the `classes` scores of
/// the model's `output`. Errors name `path`.
Status checkLabels(std::span<const int64_t> labels, const SampleReader &reader,
                   const std::string &path, const std::string &output,
                   int64_t classes);

} // namespace tune::data

#endif // TUNE_DATA_LABELS_H
