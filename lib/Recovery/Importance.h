//===- Importance.h - What noise in each channel costs ----------*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_IMPORTANCE_H
#define TUNE_LIB_RECOVERY_IMPORTANCE_H

#include "Channels.h"

namespace tune::recovery {

/// By nameTensors(), for each channel: roughly the relative error of the
/// outputs that noise of variance 1 in that channel causes.
using Importance = std::map<std::string, std::vector<double>>;

/// Follows the graph backwards, taking the noise of channels as independent.
/// It covers the tensors that have statistics.
Importance estimateImportance(tuning::Entries entries,
                              const Statistics &statistics);

/// The importance of a layer's result before its activation.
std::vector<double> importanceOfSums(const rt::Layer &layer,
                                     std::vector<double> ofResult,
                                     const Channels &result);

/// Adds what a conv or matmul makes of noise in its input.
void addImportanceOfInput(const rt::Graph &graph, const rt::Layer &layer,
                          std::span<const double> ofSums,
                          std::span<double> ofInput);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_IMPORTANCE_H
