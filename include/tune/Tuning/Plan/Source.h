//===- Source.h - Keeping a quantized source's choices ----------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_SOURCE_H
#define TUNE_TUNING_PLAN_SOURCE_H

#include "tune/Quant/Source.h"
#include "tune/Runtime/Graph.h"

namespace tune::tuning {

/// One entry for each tensor, or none at all.
using Sources = std::vector<quantization::SourceTensor>;

/// Whether the source stored any computed tensor as integers.
bool isQuantizedSource(const Sources &sources);

/// Gives a clamp's parameters to an input that has none and that nothing else
/// reads. Rounding it early changes nothing, and lets its writer run in int8.
void spreadParameters(const rt::Graph &graph, Sources &sources);

/// For each tensor, whether it must pass through u8 with the source's
/// parameters, whatever the precisions around it. That is each one that the
/// source quantizes, unless a tensor before or after it rounds the same values.
std::vector<bool> findRoundedTensors(const rt::Graph &graph,
                                     const Sources &sources);

/// Why a layer of a quantized source could not use the source's own parameters
/// throughout if it ran in int8; empty if it could.
std::string findSourceObstacle(const rt::Graph &graph, const rt::Layer &layer,
                               const Sources &sources);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_SOURCE_H
