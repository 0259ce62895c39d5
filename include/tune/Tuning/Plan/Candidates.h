//===- Candidates.h - The precisions open to each layer ---------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_CANDIDATES_H
#define TUNE_TUNING_PLAN_CANDIDATES_H

#include "tune/Tuning/Plan/Plan.h"

namespace tune::tuning {

/// The precisions that a `routines` option stands for. With no names, a model
/// that has no ranges stays float, a quantized source stays int8, and others
/// may take all but `cpu:qint16`, which is slower than float. 7-bit weights are
/// among those only with `narrows`.
Result<PrecisionSet> parseRoutines(std::span<const std::string> names,
                                   const Ranges &ranges, const Sources &sources,
                                   bool narrows);

struct LayerCandidates : PrecisionSet {
  /// Why f32 is the only one, if it is.
  std::string floatReason;
  /// If not empty, the one PRECISION/VARIANT that it may run on.
  std::string variant;
};

/// One entry for each layer; each holds at least one precision.
using Candidates = std::vector<LayerCandidates>;

/// For each layer, the precision that it must take, if any.
using Pins = std::vector<std::optional<rt::Precision>>;

/// What each layer of a float graph may run at. A pin outranks `wanted`, and
/// fails if it cannot hold. Where nothing of `wanted` can or should be had, f32
/// is open.
Result<Candidates> listCandidates(const rt::Graph &graph,
                                  const PlanInputs &inputs, PrecisionSet wanted,
                                  const Pins &pins);

/// The precisions that are open to all of some consecutive layers.
std::vector<rt::Precision> commonPrecisions(const rt::Graph &graph,
                                            const Candidates &candidates,
                                            size_t first, size_t count);

/// What may happen to a tensor, whichever candidates are chosen.
struct StorageOptions {
  /// The integer activation types at which its writer may store that type, and
  /// those at which it may store f32.
  std::set<rt::ElementType> writesOwn, writesFloat;
  /// From and to.
  std::set<std::pair<rt::ElementType, rt::ElementType>> conversions;
};

/// One entry for each tensor.
std::vector<StorageOptions>
listStorageOptions(const rt::Graph &graph, const Candidates &candidates,
                   ExportTarget target = ExportTarget::None);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_CANDIDATES_H
