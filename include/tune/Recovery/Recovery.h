//===- Recovery.h - Winning back what quantization loses --------*- C++ -*-===//
//
// Each step maps a float model to one that quantizes better. Tensor ids stay
// valid, and the result depends on neither `jobs` nor any timing.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RECOVERY_RECOVERY_H
#define TUNE_RECOVERY_RECOVERY_H

#include "tune/Tuning/Calibration/Calibration.h"

#include <set>

namespace tune::recovery {

/// A calibrated float model that is not from a quantized source. Each member
/// has one element for each entry point.
struct Model {
  std::vector<tuning::Entry> entries;
  std::vector<tuning::PlanInputs> inputs;
  /// Those that were selected, or else that are likely to be.
  std::vector<std::vector<rt::Precision>> precisions;
};

struct Options {
  /// Calibration samples.
  data::Samples data;
  /// Samples to run at once; 0 for one for each core.
  int jobs = 0;
  /// How the ranges of rescaled tensors are to be measured. A tensor whose
  /// range was given is not rescaled.
  tuning::CalibrationNotes calibration;
  /// The precision of each layer of a recipe that is being replayed, by name.
  /// It says which layers smooth() adds.
  std::optional<std::map<std::string, rt::Precision>> recipe;
};

/// The samples that any step fits to, ascending.
Result<std::vector<int64_t>> listLearnedSamples(tuning::Entries entries,
                                                const data::Samples &data);

/// Nothing if the step found nothing to change.
using Outcome = Result<std::optional<Model>>;

/// Evens out the channels between convs and matmuls. The float function stays
/// the same; tensors that change get new ranges and tuning::rescaledSuffix.
Outcome equalize(const Model &model, const Options &options);

/// The same through the activations that equalize() stops at, by output
/// factors.
Outcome scaleChannels(const Model &model, const Options &options);

/// The same for the results of norms, the operands of attention, and other
/// inputs of matmuls, for which it may add tuning::isSmoothing() layers.
Outcome smooth(const Model &model, const Options &options);

/// Chooses the transform that each conv and matmul gives its input where rows
/// are scaled at run time. It changes PlanInputs alone.
Outcome rotate(const Model &model, const Options &options);

/// Rounds the weights of small layers as roundWeights() does, but on the float
/// model's inputs, so that the choice holds for any precisions. It changes
/// PlanInputs alone.
Outcome preround(const Model &model, const Options &options);

/// Removes smooth()'s layers again where each reader is in f32 or has a
/// transform. Nothing if there are none.
std::optional<Model> pruneSmoothing(const Model &model);

/// Moves int8 weights to the steps that give each layer the least output error.
/// Quantizing them then gives exactly those steps.
Outcome roundWeights(const Model &model, const Options &options);

/// Changes or adds the bias of each integer conv and matmul, so that each
/// channel has the mean that it has in float.
Outcome correctBias(const Model &model, const Options &options);

struct Verdict {
  /// The change in solver::overallSqnr(), in dB; nothing if there are too few
  /// samples for a trial, or an input is the same in all.
  std::optional<double> gain;
  /// Whether it is clear, and the worst output is no worse.
  bool helps = false;
};

/// Runs both models' integer plans against `before` in float, on other samples
/// than the steps are fitted to.
Result<Verdict> compare(const Model &before, const Model &after,
                        const Options &options);

/// The same, but each model has its biases corrected if that suits it. In a CNN
/// the mean errors are a matter of luck, and would hide a smaller change.
Result<Verdict> compareCorrected(const Model &before, const Model &after,
                                 const Options &options);

} // namespace tune::recovery

#endif // TUNE_RECOVERY_RECOVERY_H
