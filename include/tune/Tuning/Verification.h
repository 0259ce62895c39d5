//===- Verification.h - A plan's measured error and time --------*- C++ -*-===//

#ifndef TUNE_TUNING_VERIFICATION_H
#define TUNE_TUNING_VERIFICATION_H

#include "tune/Runtime/Graph.h"
#include "tune/Solver/OutputError.h"

namespace tune::tuning {

/// What the float model gave for some samples of a file.
struct Reference {
  /// Ascending indices.
  std::vector<int64_t> samples;
  /// Identifies the inputs of those samples.
  std::string checksum;
  /// Sample by sample, each with all outputs in order.
  std::vector<float> outputs;
};

/// Runs a float graph on its default routines over evenly spread samples of the
/// file `data`: `maxSamples` at most, and fewer if the outputs pass 16 MiB.
Result<Reference> recordReference(const rt::Graph &graph,
                                  const std::string &data, int64_t maxSamples,
                                  int jobs);

/// The error of each of the graph's outputs. Fails unless `data` holds the
/// samples that `reference` was recorded on.
Result<std::vector<solver::OutputError>>
measureError(const rt::Graph &graph, const std::string &data,
             const Reference &reference, int jobs);

/// The median time of a whole run.
Result<double> measureMilliseconds(const rt::Graph &graph, int threads);

} // namespace tune::tuning

#endif // TUNE_TUNING_VERIFICATION_H
