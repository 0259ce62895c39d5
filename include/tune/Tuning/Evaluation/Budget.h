//===- Budget.h - How much accuracy a plan may lose -------------*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_BUDGET_H
#define TUNE_TUNING_EVALUATION_BUDGET_H

#include "tune/Runtime/Graph.h"
#include "tune/Solver/OutputError.h"

namespace tune::tuning {

/// docs/mixed-precision.md has the evidence for these limits of the default
/// budget. In dB: the SQNR, and that against the variation between samples.
constexpr double defaultMinSqnr = 30;
constexpr double defaultMinVariationSqnr = 24;
/// The same for scores with a clear winner, most of whose variation is idle.
constexpr double defaultMinVariationSqnrOfWinners = 12;
/// In percent, for an output that is a class or a yes or no.
constexpr double defaultMinAgreement = 95;
/// In nats: a decoder's only limit.
constexpr double defaultMaxKl = 0.02;
/// With no budget, a decoder's plan that is above it is called ruined.
constexpr double ruinousKl = 1;

/// In dB: with no budget, a plan that is below either is called ruined.
constexpr double ruinousSqnr = 15;
constexpr double ruinousVariationSqnr = 6;
constexpr double defaultQerrorRatio = 0.5;

/// On a score that the caller computes; see Metric.h.
struct MetricLimit {
  std::string name;
  /// By how much the score may be worse than the float model's.
  double maxLoss = 0;
  bool lowerIsBetter = false;
};

/// All that is given must hold.
struct Budget {
  /// In dB, for each output and each part of one.
  std::optional<double> minSqnr;
  /// In percent, for each output that holds classes.
  std::optional<double> minAgreement;
  /// In percentage points.
  std::optional<double> maxAccuracyDrop;
  /// Where the mean absolute error may lie, from 0 at that of 16 bits
  /// throughout to 1 at that of 8 bits.
  std::optional<double> qerrorRatio;
  /// Whether nobody asked for it. Then it has the default's other limits too.
  bool byDefault = false;
  std::optional<MetricLimit> metric;
  /// In nats, for the mean over rows of each output that holds class scores.
  std::optional<double> maxKl;

  /// Whether it counts answers, which takes more samples than SQNR does. A
  /// metric is taken to.
  bool countsAnswers() const {
    return minAgreement || maxAccuracyDrop || metric;
  }
  /// Whether it has a limit that does not depend on what other plans reach.
  bool isAbsolute() const { return minSqnr || maxKl || countsAnswers(); }
  bool empty() const { return !isAbsolute() && !qerrorRatio; }
};

/// "SQNR at least 30 dB, top-1 agreement at least 99%".
std::string describe(const Budget &budget);

/// One limit of a budget, and what a plan reached.
struct Figure {
  enum Kind : uint8_t {
    Sqnr,
    VariationSqnr,
    Agreement,
    AccuracyDrop,
    Qerror,
    MetricLoss,
    Divergence
  };

  Kind kind = Sqnr;
  size_t output = 0;
  /// Empty for the whole output.
  std::string part;
  /// Such as "output 'y'".
  std::string subject;
  /// In the units of the budget.
  solver::Estimate reached;
  double limit = 0;
  /// By how much it has to clear the limit to hold on other samples too.
  double margin = 0;

  bool isInDecibels() const { return kind == Sqnr || kind == VariationSqnr; }
  /// How far `value` is on the wrong side of the limit.
  double missOf(double value) const;
  bool holds() const { return missOf(reached.value) <= 0; }
  /// Whether this many samples were enough to tell it from a clear miss.
  bool isResolved(int64_t samples) const;
  /// The factor by which the noise power would have to fall; above 1 exactly if
  /// the limit is missed. It is a guess, except for SQNR.
  double excess(bool withMargin) const;
  /// "output 'y' reaches an SQNR of 27.10 dB, below the minimum of 30.00 dB".
  std::string describeMiss() const;
};

/// The figures for each limit but `qerrorRatio` and `metric`, given each
/// output's error. Fails if the model or the samples cannot give one that is
/// asked for.
Result<std::vector<Figure>>
listFigures(const Budget &budget, const rt::Graph &graph,
            std::span<const solver::OutputError> errors);

/// The worst figure of a plan whose outputs are of no use, if there is one.
std::optional<Figure> findRuin(const rt::Graph &graph,
                               std::span<const solver::OutputError> errors);

/// Null if all hold.
const Figure *findWorstMiss(std::span<const Figure> figures);

/// The mean over outputs of the mean absolute error.
double measureQerror(std::span<const solver::OutputError> errors);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_BUDGET_H
