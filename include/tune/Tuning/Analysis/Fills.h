//===- Fills.h - Values that only mark a position ---------------*- C++ -*-===//
//
// A model may rule a class out by giving it a score such as -1e9, or by adding
// one. That size is no signal, and would hide the error of the other scores.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_ANALYSIS_FILLS_H
#define TUNE_TUNING_ANALYSIS_FILLS_H

#include "tune/Tuning/Analysis/Dataflow.h"

#include <cmath>

namespace tune::tuning {

/// Whether a select, a pad or a value that no heavy layer computed can put
/// fills into the tensor.
bool canHoldFills(const rt::Graph &graph, const Dataflow &flow,
                  rt::TensorId tensor);

/// The fills of one tensor. By default it has none.
class Fills {
public:
  Fills() = default;
  /// `samples` are the tensor's float values. Where canHoldFills(), a fill is a
  /// value that keeps recurring exactly, or lies far from the rest. Elsewhere,
  /// as in a bias, it takes a narrow cluster very far below them.
  Fills(const rt::Graph &graph, const Dataflow &flow, rt::TensorId tensor,
        std::span<const std::span<const float>> samples);

  /// Takes each fill's size out of both sides. What it was added to stays, and
  /// so does its error. If both are negligible beside it, it becomes minus
  /// infinity on both sides, which counts for nothing.
  void remove(std::span<float> expected, std::span<float> actual) const;

private:
  struct Level {
    double value;
    /// How far from `value` its elements lie at most.
    double reach;
    /// The share of `value` that is negligible.
    double tolerance;
  };

  std::optional<Level> findLevel(double value) const;

  std::vector<Level> levels;
  /// The mean of the values that are no fills.
  double centre = 0;
  /// Any larger magnitude is a fill.
  double limit = INFINITY;
};

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_FILLS_H
