//===- Decisions.h - Outputs that follow a ranking or threshold -*- C++ -*-===//
//
// The least error makes near-equal scores swap places or cross a threshold. So
// the values after such a decision say little about a plan, and the tensors
// that go into it are judged in their place.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_ANALYSIS_DECISIONS_H
#define TUNE_TUNING_ANALYSIS_DECISIONS_H

#include "tune/Tuning/Analysis/Dataflow.h"

namespace tune::tuning {

/// Whether the layer ranks its input or holds it against a threshold.
bool isDecision(const rt::Graph &graph, const Dataflow &flow,
                const rt::Layer &layer);

/// For each tensor, whether it lies between an output and a decision on a heavy
/// layer's results, with no layer on the way that is heavy or magnifies errors.
std::vector<bool> findDecidedTails(const rt::Graph &graph,
                                   const Dataflow &flow);

/// For each tensor, whether a size, a branch or a loop's end depends on it,
/// other than through such a tail where nothing but tails follows from that
/// size. Plans are compared at the float model's sizes, so no error would show
/// what rounding it does.
std::vector<bool> findSteeringTensors(const rt::Graph &graph,
                                      const Dataflow &flow);

/// For each output of a model, the outputs that are judged in its place.
using StandIns = std::vector<std::vector<size_t>>;

struct JudgedGraph {
  /// With the stand-ins after those of the model's outputs that are not state.
  /// If that adds any, it has no calls, since one may not store them.
  rt::Graph graph;
  StandIns standIns;
  /// The output that scores a decoder's next tokens.
  std::optional<size_t> logits;
};

/// State is judged by what it does to later runs, so errors are those of the
/// outputs that this leaves.
rt::Graph withoutStateOutputs(rt::Graph graph);

/// A float graph and any plan of it get the same stand-ins, in the same order.
JudgedGraph exposeStandIns(rt::Graph graph);

/// Whether their outputs and stand-ins can be compared one by one.
bool haveSameOutputs(const JudgedGraph &first, const JudgedGraph &second);

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_DECISIONS_H
