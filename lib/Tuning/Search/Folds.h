//===- Folds.h - Cross-validation of static ranges --------------*- C++ -*-===//
//
// A range holds the peaks of the samples that it was fitted to, and clips those
// of others. So a fitted sample runs on a plan whose 8-bit tensors are clipped
// to what the samples outside its fold reach. The steps stay as they are, since
// weights and biases were fitted to them.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_TUNING_SEARCH_FOLDS_H
#define TUNE_LIB_TUNING_SEARCH_FOLDS_H

#include "RangeSurvey.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

namespace tune::tuning {

/// Lets `readers` of a tensor read it clamped.
void clampFor(rt::Graph &graph, rt::TensorId id, solver::Range range,
              std::span<const size_t> readers);

/// For each fold of the fitted samples, the plans as it should meet them.
std::vector<Substitute> makeFolds(Entries plans, const RangeSurvey &survey);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_FOLDS_H
