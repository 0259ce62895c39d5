//===- RangeSurvey.h - What all samples show of a model ---------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_RANGESURVEY_H
#define TUNE_LIB_TUNING_SEARCH_RANGESURVEY_H

#include "RareEvents.h"
#include "tune/Solver/Extremes.h"
#include "tune/Solver/Tails.h"
#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Search/Search.h"

namespace tune::tuning {

/// Of the fitted samples, and of the held-out ones, the most to look at.
constexpr int64_t mostSurveyed = 512;

/// What float runs of the fitted and the held-out samples showed.
struct RangeSurvey {
  struct Sample {
    bool isValidation;
    bool isFitted;
    int64_t number;
  };

  /// Of the tensors of one name, in all entry points.
  struct Tensor {
    std::vector<Sample> samples;
    /// One for each of those.
    std::vector<solver::Moments> moments;
    /// Of the samples that the ranges were fitted to.
    solver::Range fitted = solver::noValues;
  };

  /// The samples that the ranges were fitted to, ascending.
  std::vector<int64_t> fitted;
  /// By entry point.
  std::vector<JudgedGraph> judged;
  /// By entry point and tensor; empty for one that has no range.
  std::vector<std::vector<std::string>> names;
  std::map<std::string, Tensor> tensors;
  /// For each output of the leading entry point's judged graph.
  std::vector<RareEvents> outputs;
};

Result<RangeSurvey> surveyRanges(const SearchProblem &problem);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_RANGESURVEY_H
