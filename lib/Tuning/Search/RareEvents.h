//===- RareEvents.h - Whether samples make an output fire -------*- C++ -*-===//
//
// A detector's layers reach their largest values where it finds something. So
// samples in which it finds nothing give ranges that clip just what matters,
// and no error on such samples shows it.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_TUNING_SEARCH_RAREEVENTS_H
#define TUNE_LIB_TUNING_SEARCH_RAREEVENTS_H

#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::tuning {

/// Follows one output or stand-in over the samples of all entry points.
class RareEvents {
public:
  enum Finding : uint8_t {
    /// It holds no rare events.
    Ordinary,
    /// Its probabilities are mostly low, and enough samples raise one.
    Fires,
    /// Too few do.
    Silent,
    /// Its values are the same in nearly all samples.
    Constant
  };

  /// Says which tensor it is in one entry point.
  void watch(size_t entry, const rt::Graph &graph, const Dataflow &flow,
             rt::TensorId tensor);
  /// One sample's values, with NaN for padding.
  void add(size_t entry, std::span<const float> values);
  Finding conclude() const;

private:
  struct Element {
    /// The number of classes of its softmax, 1 after a sigmoid, and 0 if it is
    /// no probability.
    int32_t classes = 0;
    int32_t count = 0;
    double sum = 0;
    /// A bit for each sample with a clear event here, wrapping around.
    uint64_t firings = 0;
  };

  struct Watched {
    std::vector<Element> elements;
    /// Whether it is one column or a map of scores, which a caller would pass
    /// through a sigmoid.
    bool holdsLogits = false;
  };

  std::map<size_t, Watched> entries;
  /// How many samples gave each set of values, by its hash.
  std::map<std::string, int64_t> repeats;
  int64_t samples = 0;
  bool isNearEvent = false;
};

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_RAREEVENTS_H
