//===- Policy.h - Layers that are better left in float ----------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_PLAN_POLICY_H
#define TUNE_LIB_TUNING_PLAN_POLICY_H

#include "tune/Tuning/Plan/Candidates.h"

namespace tune::tuning {

/// For each layer, why rounding its activations would harm the model although
/// a routine exists; empty if it would not.
std::vector<std::string> findFragileLayers(const rt::Graph &graph,
                                           const Dataflow &flow);

/// For each layer, whether it computes a spectrum, or lies on the way from that
/// or other magnitudes to their logarithm. That makes the smallest values count
/// as much as the largest, which no integer scale allows, static or not.
std::vector<bool> findLogarithmFeeders(const rt::Graph &graph);

/// For each layer, whether it looks up rows of a large, finite table for
/// products or norms alone, so that the table may be rounded as weights are.
std::vector<bool> findEmbeddings(const rt::Graph &graph, const Dataflow &flow);

/// The layers that must round their activations, but gain nothing by it: they
/// are light, and so are all such layers that they connect to.
std::vector<size_t> findIdleLayers(const rt::Graph &graph, const Dataflow &flow,
                                   const Candidates &candidates);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_PLAN_POLICY_H
