//===- Evaluation.h - A compiled model against its source -------*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_EVALUATION_H
#define TUNE_TUNING_EVALUATION_EVALUATION_H

#include "tune/Solver/OutputError.h"
#include "tune/Tuning/Analysis/Entry.h"

namespace tune::tuning {

/// Fails, naming the first difference, unless `plan` has the ports and layers
/// of `floats`, and weights that can have come from its weights.
Status checkSameModel(const rt::Graph &floats, const rt::Graph &plan);

/// The result of one layer of a plan against the float model's. It includes the
/// error of all layers before it.
struct LayerError {
  std::string name;
  std::string op;
  rt::Precision precision = rt::Precision::F32;
  /// The plan holds it with another scale and shift for each channel. Those
  /// were fitted, which leaves `sqnr` as the only figure.
  bool isRescaled = false;
  double sqnr = 0;
  std::optional<double> cosine;
  std::optional<double> meanAbsoluteError;
};

struct Evaluation {
  /// For each entry point, the error of each output.
  std::vector<std::vector<solver::OutputError>> outputs;
  /// Over all entry points, in the order in which the layers run.
  std::vector<LayerError> layers;
  /// Why there is no accuracy, if the samples have labels.
  std::optional<Error> unusedLabels;
  /// The samples for which a plan would take other branches or find other sizes
  /// than the float model, whose own it was given for the errors above.
  int64_t departures = 0;
};

/// Runs all samples of `data` through both models, holding only `jobs` of them
/// at a time (0: one for each core). `plans` has a graph for each entry point
/// that has passed checkSameModel(). With `byLayer`, layers that share a call
/// run apart, so that all their results exist.
Result<Evaluation> evaluate(Entries floats, std::span<const rt::Graph> plans,
                            const data::Samples &data, bool byLayer, int jobs);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_EVALUATION_H
