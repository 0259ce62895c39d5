//===- OutputComparer.h - What to measure on a graph's outputs --*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_OUTPUTCOMPARER_H
#define TUNE_TUNING_EVALUATION_OUTPUTCOMPARER_H

#include "tune/Solver/OutputError.h"
#include "tune/Tuning/Analysis/Decisions.h"
#include "tune/Tuning/Analysis/Fills.h"
#include "tune/Tuning/Analysis/OutputParts.h"
#include "tune/Tuning/Analysis/Padding.h"

namespace tune::tuning {

/// Turns the scores that both sides mask, whose size would hide all error, into
/// equal infinities, which count for nothing.
void ignoreMasked(std::span<float> expected, std::span<float> actual);

/// How many samples a comparer learns a graph's fills, parts and means from, if
/// it is given as many.
size_t countInspectedSamples(const rt::Graph &graph);

/// The size of what OutputComparer::keep() gives for all outputs of a sample.
size_t countKeptValues(const JudgedGraph &judged);

/// Compares outputs with the float model's: without padding, masks or fills,
/// part by part where they hold unlike quantities, by top-1 where they hold
/// classes, and by their stand-ins where they follow a decision. It never
/// changes, so threads can share it.
class OutputComparer {
public:
  /// `judged` is of the float graph or any plan of it. `floatOutputs` has
  /// what keep() gives for all its outputs in order, for each of some samples.
  OutputComparer(const JudgedGraph &judged,
                 std::span<const float> floatOutputs);

  /// Adds one sample of one output to `error`. Both spans hold the whole tensor
  /// as real numbers. `labels` are the sample's, if this output takes them.
  void compare(size_t output, std::span<const float> reference,
               std::span<const float> actual, const Padding &padding,
               solver::OutputError &error,
               std::span<const int64_t> labels = {}) const;

  /// Appends a sample's float output to `list`, with NaN for padding. Of a
  /// decoder's logits over a large vocabulary, that is a digest of each row.
  void keep(size_t output, std::span<const float> reference,
            const Padding &padding, std::vector<float> &list) const;
  size_t countKept(size_t output) const { return outputs[output].keptValues; }
  /// compare() against what keep() gave. A digest gives estimates.
  void compareKept(size_t output, std::span<const float> kept,
                   std::span<const float> actual, const Padding &padding,
                   solver::OutputError &error,
                   std::span<const int64_t> labels = {}) const;

  /// From the errors of all outputs of the judged graph, those of the model's.
  std::vector<solver::OutputError>
  conclude(std::vector<solver::OutputError> errors) const;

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
  /// Those of the model.
  size_t countOutputs() const { return standIns.size(); }

  /// Whether class scores get a KL divergence. A decoder's always do.
  bool measuresDivergence = false;

private:
  struct Output {
    std::string name;
    rt::Shape shape;
    /// The port's own type, if it rounds what a decision gave.
    std::optional<rt::Tensor> rounded;
    bool isMasked = false, isLogits = false, isDigested = false;
    size_t keptValues = 0;
    Fills fills;
    /// Each element's mean; empty with no samples.
    std::vector<float> centre;
    bool hasClearWinners = false, leavesNoDoubt = false;
    OutputParts parts;
    /// The axis along which it holds a score for each class.
    std::optional<size_t> classAxis;
    /// Whether each score is the probability of a yes or no of its own.
    bool isMultiLabel = false;
    /// The number of classes, if it holds their indices in place of scores.
    std::optional<int64_t> indexedClasses;
  };

  bool hasStandIns(size_t output) const {
    return output < standIns.size() && !standIns[output].empty();
  }

  std::vector<Output> outputs;
  StandIns standIns;
};

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_OUTPUTCOMPARER_H
