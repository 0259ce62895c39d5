//===- TradeOff.h - The fastest plan within limits on noise -----*- C++ -*-===//
//
// Nothing runs here: times come from a profile, and noise from a model in which
// the layers' shares add up.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_SEARCH_TRADEOFF_H
#define TUNE_TUNING_SEARCH_TRADEOFF_H

#include "tune/Tuning/Profiling/Profile.h"

namespace tune::tuning {

/// One for each layer of a graph.
using Precisions = std::vector<rt::Precision>;

/// What each choice adds to one measure of noise. No share is negative.
struct NoiseModel {
  /// For each layer; a precision that is left out adds nothing.
  std::vector<std::map<rt::Precision, double>> layers;
  /// For each tensor, what is added if it is stored as u8 and read in a wider
  /// type, whose readers then get rounded values that they did not ask for.
  std::vector<double> widenings;

  explicit NoiseModel(const rt::Graph &graph)
      : layers(graph.layers.size()), widenings(graph.tensors.size()) {}

  void add(const NoiseModel &other, double weight);
  double ofLayer(size_t layer, rt::Precision precision) const;
  /// `storage` is planStorage() of `precisions`.
  double ofPlan(std::span<const rt::Precision> precisions,
                std::span<const Storage> storage) const;
};

struct TradeOff {
  Precisions precisions;
  double nanoseconds = 0;
};

/// The fastest plan but `excluded` whose noise is at most 1 in each of
/// `limits`, or nothing if none is found. It is within 0.5% of the best, unless
/// proving that would take more than about `maxSolves` runs of
/// choosePrecisions().
Result<std::optional<TradeOff>>
findFastestWithin(const rt::Graph &graph, const Candidates &candidates,
                  const Profile &profile, std::span<const NoiseModel> limits,
                  int maxSolves, const std::set<Precisions> &excluded = {});

/// The plan that gives each layer its least noisy precision.
Precisions findQuietest(const Candidates &candidates, const NoiseModel &noise);

} // namespace tune::tuning

#endif // TUNE_TUNING_SEARCH_TRADEOFF_H
