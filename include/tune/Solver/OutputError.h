//===- OutputError.h - An output against its reference ----------*- C++ -*-===//

#ifndef TUNE_SOLVER_OUTPUTERROR_H
#define TUNE_SOLVER_OUTPUTERROR_H

#include "tune/Solver/Interval.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tune::solver {

/// The index of the first largest value. NaN ranks below every number.
size_t argMax(std::span<const float> values);

/// Shares of right answers, from 0 to 1.
struct Accuracy {
  int64_t labels = 0;
  double reference = 0;
  double actual = 0;
  /// `reference` less `actual`.
  Estimate drop;
};

/// Accumulates the error of one output over samples, in constant memory. The
/// same calls in the same order give the same bits, so parallel callers keep
/// one for each sample, or for each fixed run of samples, and merge them in
/// order. No figure is NaN.
class OutputError {
public:
  struct Part;

  /// Adds one sample, as spans of equal size. `centre` holds what each value is
  /// on average over the samples, if that is known.
  void add(std::span<const float> reference, std::span<const float> actual,
           std::span<const float> centre = {});
  /// Adds the top-1 class of each row of one sample, and each row's label if
  /// there are any. A negative class stands for no answer.
  void addClasses(std::span<const int64_t> reference,
                  std::span<const int64_t> actual,
                  std::span<const int64_t> labels = {});
  /// Adds the KL divergences of one sample's rows, as their sum.
  void addDivergence(double nats, int64_t rows);

  /// The error of a part of the output, which is made if it is new.
  OutputError &part(const std::string &name);
  /// Parts merge by name.
  void merge(const OutputError &later);
  /// Keeps the classes, and takes all else from the worst of `others`, which
  /// become the parts along with their own.
  void judgeBy(std::span<const Part> others);
  void forgetVariation();

  int64_t samples() const { return power.count; }
  /// Signal over noise in dB, over all values: infinity if they are equal, and
  /// minus infinity if a NaN or infinity is on one side only.
  double sqnr() const { return sqnrEstimate().value; }
  Estimate sqnrEstimate() const { return estimateDecibels(power); }
  /// The same with only the distance from the centre as signal; nothing if no
  /// centre was given.
  std::optional<Estimate> variationSqnr() const;
  /// Whether the reference has any value that is finite and not 0.
  bool hasSignal() const { return power.top > 0; }
  /// The mean over samples of the cosine between the two. That of a sample is 1
  /// if both are all zeros, and 0 if one is or if its SQNR is minus infinity.
  double cosine() const;
  double meanAbsoluteError() const;
  /// The share of equal top-1 classes; nothing if no classes were added.
  std::optional<Estimate> top1Agreement() const;
  /// The mean over rows, in nats; nothing if none was added.
  std::optional<Estimate> klDivergence() const;
  /// Nothing if no labels were added.
  std::optional<Accuracy> accuracy() const;

  /// Empty unless the output holds unlike quantities, or is judged by others.
  const std::vector<Part> &parts() const { return partErrors; }
  /// The part with the lowest SQNR, or null if there are none.
  const Part *worstPart() const;
  /// The SQNR of that part, or else of the whole: what a budget applies to.
  Estimate worstSqnr() const;

  /// Whether one value of each row stands far above the others, as the score of
  /// one class among many does.
  bool hasClearWinners = false;
  /// Whether the reference is all but sure of each sample's class.
  bool leavesNoDoubt = false;

private:
  /// Signal and noise.
  RatioSums power;
  /// Squared distance from the centre, and noise.
  RatioSums variation;
  /// Agreeing rows and all rows.
  RatioSums agreement;
  /// Nats and rows.
  RatioSums divergence;
  double cosines = 0;
  double absoluteErrors = 0;
  int64_t values = 0;
  int64_t labelCount = 0;
  int64_t bothRight = 0;
  int64_t onlyReferenceRight = 0;
  int64_t onlyActualRight = 0;
  std::vector<Part> partErrors;
};

struct OutputError::Part {
  std::string name;
  OutputError error;
};

/// The error of each output over the samples of all entry points.
std::vector<OutputError>
poolEntries(std::span<const std::vector<OutputError>> entries);

/// One figure by which to compare two plans, in dB; higher is better. It is the
/// mean of noise over signal, in which all outputs count alike, and so do the
/// parts of one. So the worst weighs most, yet a gain in any other shows. For a
/// single output without parts it is the SQNR.
double overallSqnr(std::span<const OutputError> outputs);
double overallSqnr(std::span<const std::vector<OutputError>> entries);

} // namespace tune::solver

#endif // TUNE_SOLVER_OUTPUTERROR_H
