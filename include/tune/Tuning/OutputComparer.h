//===- OutputComparer.h - What to measure on a graph's outputs --*- C++ -*-===//

#ifndef TUNE_TUNING_OUTPUTCOMPARER_H
#define TUNE_TUNING_OUTPUTCOMPARER_H

#include "tune/Solver/OutputError.h"
#include "tune/Tuning/OutputParts.h"
#include "tune/Tuning/Padding.h"

namespace tune::tuning {

/// Turns the scores that both sides mask, whose size would hide all error, into
/// equal infinities, which count for nothing.
void ignoreMasked(std::span<float> expected, std::span<float> actual);

/// Compares outputs with the float model's: without padding or masked scores,
/// part by part where they hold unlike quantities, and by top-1 where they hold
/// classes. It never changes, so threads can share it.
class OutputComparer {
public:
  /// `graph` is the float graph or any plan of it; all give the same comparer.
  /// `floatOutputs` has all outputs in order, for each of some samples.
  OutputComparer(const rt::Graph &graph, std::span<const float> floatOutputs);

  /// Adds one sample of one output to `error`. Both spans hold the whole tensor
  /// as real numbers. `labels` are the sample's, if this output takes them.
  void compare(size_t output, std::span<const float> reference,
               std::span<const float> actual, const Padding &padding,
               solver::OutputError &error,
               std::span<const int64_t> labels = {}) const;

  /// False if the float model gave a NaN, or an infinity that is no mask's.
  bool isComparable(size_t output, std::span<const float> reference,
                    const Padding &padding) const;

  const OutputParts &partsOf(size_t output) const {
    return outputs[output].parts;
  }
  /// Whether top-1 means anything for this output.
  bool hasClasses(size_t output) const;

  /// The number of classes, if the output gives one for each of `rows` labels.
  std::optional<int64_t> countClasses(size_t output, int64_t rows) const;
  size_t countOutputs() const { return outputs.size(); }

private:
  struct Output {
    rt::Shape shape;
    bool isMasked = false;
    OutputParts parts;
    /// The axis along which it holds a score for each class.
    std::optional<size_t> classAxis;
    /// The number of classes, if it holds their indices in place of scores.
    std::optional<int64_t> indexedClasses;
  };

  std::vector<Output> outputs;
};

} // namespace tune::tuning

#endif // TUNE_TUNING_OUTPUTCOMPARER_H
