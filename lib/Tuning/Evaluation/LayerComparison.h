//===- LayerComparison.h - Errors inside a plan -----------------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_EVALUATION_LAYERCOMPARISON_H
#define TUNE_LIB_TUNING_EVALUATION_LAYERCOMPARISON_H

#include "tune/Tuning/Evaluation/Evaluation.h"

namespace tune::tuning {

/// A layer of a plan whose result the float graph has too.
struct LayerMatch {
  const rt::Layer *layer;
  rt::TensorId floatTensor;
  bool isRescaled;
};

/// In the plan's order. Tensors match by name; a conversion to integers matches
/// what it converts.
std::vector<LayerMatch> matchLayers(const rt::Graph &floats,
                                    const rt::Graph &plan);

/// Accumulates the error of one layer, in memory that does not grow.
class LayerSums {
public:
  void add(std::span<const float> reference, std::span<const float> actual) {
    error.add(reference, actual);
  }
  /// For values that stand for the reference's after some scale and shift of
  /// each of `count` channels along the last axis.
  void addRescaled(std::span<const float> reference,
                   std::span<const float> actual, size_t count);
  void merge(const LayerSums &later);

  /// Fills in the figures; false if too few values were added for any.
  bool finish(LayerError &result) const;

private:
  /// Means, and sums of products about them, of x (actual) and y (reference).
  struct Channel {
    double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;

    void merge(const Channel &later);
  };

  solver::OutputError error;
  std::vector<Channel> channels;
};

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_EVALUATION_LAYERCOMPARISON_H
