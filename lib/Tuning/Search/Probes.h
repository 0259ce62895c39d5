//===- Probes.h - Changing one tensor of a float run ------------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_PROBES_H
#define TUNE_LIB_TUNING_SEARCH_PROBES_H

#include "tune/Tuning/Evaluation/OutputComparer.h"
#include "tune/Tuning/Evaluation/SampleSet.h"
#include "tune/Tuning/Plan/Candidates.h"
#include "tune/Tuning/Plan/Pieces.h"

namespace tune::tuning {

/// One way to compute a layer's result with less precision.
struct LayerProbe {
  /// None for the float result, rounded to u8.
  std::optional<rt::Precision> precision;
  /// It has no program while it is not needed.
  Piece piece;
  /// For each channel, the sum of the errors that bias correction would see,
  /// and their number. Empty if it does not apply.
  std::vector<std::pair<double, double>> offsets;
  /// At the layer's result, summed over the samples.
  double signal = 0;
  double noise = 0;
  /// Another probe of the layer, whose error is so alike or so much larger that
  /// this one's effect is scaled from it, and not run.
  std::optional<size_t> standIn;
  /// In a stream, what this probe's own runs have made of each state. Empty for
  /// the float model's.
  PortBuffers states;
  /// For each output; empty if there is a stand-in.
  std::vector<solver::OutputError> errors;
};

/// For each layer.
using Probes = std::vector<std::vector<LayerProbe>>;

/// Whether the layer only picks values, so that rounding before it is the same
/// as rounding after it.
bool onlyMovesData(const rt::Layer &layer);

/// The probes that a noise model for these candidates needs, without pieces.
Probes listProbes(const rt::Graph &graph, const Candidates &candidates,
                  ExportTarget target);

/// About the multiply-accumulates that runProbes() takes for a sample.
double estimateWork(const rt::Graph &graph, const Probes &probes);

/// Runs all probes on samples of one entry point, a sample at a time. `graph`
/// is that one's, with its stand-ins. Without a comparer, nothing runs past a
/// probe's own layer. The result does not depend on `jobs`. The mean error that
/// a conv or matmul has on `biasSamples` is left out, as bias correction would
/// remove it. Of a decoder's layer, only the noisiest probe runs on all samples
/// and through the later layers. In a stream, each probe feeds back its own
/// states while the samples follow each other.
Status runProbes(const SampleSet &set, const rt::Graph &graph,
                 std::span<const int64_t> samples,
                 std::span<const int64_t> biasSamples, const PlanInputs &inputs,
                 const OutputComparer *comparer, int jobs, Probes &probes);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_PROBES_H
