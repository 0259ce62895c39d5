//===- Verification.h - A plan's measured error and time --------*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_VERIFICATION_H
#define TUNE_TUNING_EVALUATION_VERIFICATION_H

#include "tune/Solver/OutputError.h"
#include "tune/Tuning/Analysis/Entry.h"

namespace tune::tuning {

/// What an entry point of the float model gave for some samples of a file.
struct Reference {
  /// Ascending indices.
  std::vector<int64_t> samples;
  /// Identifies the inputs of those samples.
  std::string checksum;
  /// Sample by sample, each with all outputs and then their stand-ins (see
  /// Decisions.h) in order, as OutputComparer::keep() gives them.
  std::vector<float> outputs;
};

/// Runs float graphs on their default routines over evenly spread samples of
/// `data`: `maxSamples` at most, and fewer if the outputs are large. Gives
/// one reference for each entry point, which may have no samples.
Result<std::vector<Reference>> recordReferences(Entries entries,
                                                const data::Samples &data,
                                                int64_t maxSamples, int jobs);

/// For each entry point, the error of each output as OutputComparer takes it,
/// with accuracy if `data` has labels that fit. Fails unless `data` holds the
/// samples that `references` were recorded on.
Result<std::vector<std::vector<solver::OutputError>>>
measureErrors(Entries entries, const data::Samples &data,
              std::span<const Reference> references, int jobs);

/// Drops the SQNR against the variation of the outputs that a plan computes in
/// f32 alone. If one hardly varies, even the last bits would miss a budget.
void forgetFloatVariation(const rt::Graph &plan,
                          std::span<solver::OutputError> errors);

/// Fails, with the reason, if measureErrors() would give no accuracy.
Status checkLabels(Entries entries, const data::Samples &data,
                   std::span<const Reference> references);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_VERIFICATION_H
