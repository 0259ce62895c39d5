//===- Trials.h - The output error that ranges lead to ----------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_CALIBRATION_TRIALS_H
#define TUNE_LIB_TUNING_CALIBRATION_TRIALS_H

#include "Estimates.h"
#include "tune/Tuning/Evaluation/OutputComparer.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

namespace tune::tuning {

struct TrialScore {
  /// The SQNR in dB on each of some disjoint groups of samples, which are the
  /// same in every trial. How it varies shows what is chance.
  std::vector<double> groups;
  /// For each output, the largest error of an element over the largest value.
  std::vector<double> worstErrors;
};

/// Runs plain int8 plans of a model on a few samples, on the real kernels.
class RangeTrials {
public:
  /// `set` is of `entries`. Besides evenly spread samples it takes
  /// `peakSamples` (ascending), which are not typical and so count for the
  /// worst errors alone.
  static Result<RangeTrials> create(Entries entries, const SampleSet &set,
                                    const Estimates &estimates,
                                    std::span<const int64_t> peakSamples,
                                    int jobs);

  /// Whether no usable sample was found.
  bool empty() const { return groupCount == 0; }

  /// `inputs` has one item for each entry point.
  Result<TrialScore> run(std::span<const PlanInputs> inputs) const;

private:
  struct Sample {
    /// None for a peak sample.
    std::optional<size_t> group;
    /// Where its outputs start in its entry point's.
    size_t offset = 0;
  };

  /// What the float model gave on one entry point.
  struct Floats {
    /// The entry point, with the outputs that trials are judged by.
    JudgedGraph judged;
    std::vector<int64_t> indices;
    std::map<int64_t, Sample> samples;
    std::vector<float> outputs;
    std::optional<OutputComparer> comparer;
  };

  struct Sums;

  RangeTrials(const SampleSet &set, int jobs) : set(&set), jobs(jobs) {}

  Status runPlan(size_t entry, const PlanInputs &inputs, Sums &sums) const;

  const SampleSet *set;
  int jobs;
  std::vector<Floats> floats;
  size_t groupCount = 0;
};

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_CALIBRATION_TRIALS_H
