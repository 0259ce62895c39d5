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
#include "tune/Tuning/Evaluation/Clipping.h"

namespace tune::tuning {

/// For each fold of the fitted samples, how the plans are clipped for it.
std::vector<Clipping> makeFolds(Entries plans, const RangeSurvey &survey);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_FOLDS_H
