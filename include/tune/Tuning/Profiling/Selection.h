//===- Selection.h - The fastest plan for a profile -------------*- C++ -*-===//

#ifndef TUNE_TUNING_PROFILING_SELECTION_H
#define TUNE_TUNING_PROFILING_SELECTION_H

#include "tune/Tuning/Profiling/Profile.h"

namespace tune::tuning {

struct PrecisionChoice {
  /// One for each layer.
  std::vector<rt::Precision> precisions;
  /// False if the graph was too wide to prove that nothing is faster.
  bool exact = true;
  /// By the profile, without penalties; 0 if no layer had a choice.
  double nanoseconds = 0;
};

/// For each layer, what a precision costs besides its time, in nanoseconds.
/// None is negative, and one that is left out is 0.
using Penalties = std::vector<std::map<rt::Precision, double>>;

/// The precisions that make a float graph fastest, conversions included. The
/// profile is read only if some layer has a choice.
Result<PrecisionChoice> choosePrecisions(const rt::Graph &graph,
                                         const Candidates &candidates,
                                         const Profile &profile,
                                         const Penalties &penalties = {});

/// The time that a layer of a quantized source takes to round its result,
/// unless it runs in int8.
Penalties priceRounding(const rt::Graph &graph, const Sources &sources,
                        const Profile &profile);

/// The time that the profile gives to these precisions, conversions included.
Result<double> predictNanoseconds(const rt::Graph &graph,
                                  std::span<const rt::Precision> precisions,
                                  const Profile &profile);

/// The fastest calls for a graph whose precisions and types are final, given
/// the timings of each layer. A layer with none takes its default routine.
Result<std::vector<rt::Call>> chooseCalls(const rt::Graph &graph,
                                          std::span<const Timings> timings);

} // namespace tune::tuning

#endif // TUNE_TUNING_PROFILING_SELECTION_H
