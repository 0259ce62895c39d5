//===- Pinning.h - Layers that must take a precision or routine -*- C++ -*-===//

#ifndef TUNE_TUNING_SEARCH_PINNING_H
#define TUNE_TUNING_SEARCH_PINNING_H

#include "tune/Tuning/Plan/MpqConfig.h"
#include "tune/Tuning/Profiling/Profile.h"

namespace tune::tuning {

/// PATTERN=ROUTINE.
struct PinRule {
  /// A layer's name, a glob with `*` and `?`, or `op:` and an op or its kind.
  std::string pattern;
  /// PRECISION[/VARIANT].
  std::string routine;
};

/// Fails on an unknown precision or variant.
Result<PinRule> parsePinRule(std::string_view text);

/// For each layer, PRECISION[/VARIANT], or an empty string.
using RoutinePins = std::vector<std::string>;

/// One of a model's entry points.
struct PinTarget {
  const rt::Graph &graph;
  PlanInputs inputs;
  LayerNames names;
  RoutinePins pins;
};

/// Adds the rules' pins; a later rule outranks an earlier one. A name must be
/// able to take its routine. A glob or op passes over the layers that cannot,
/// but must pin at least one.
Status applyPinRules(std::span<const PinRule> rules,
                     std::span<PinTarget> targets, const Device &device);

/// ONE's patterns, where fusion has not made one layer of them. Each keeps the
/// layers named here in 16 bits, or in float if they have no such routine.
enum class PinPattern : uint8_t {
  /// From the squares of a layer norm to their mean's root.
  Variance,
  /// The subtraction of a softmax, and its exponential.
  SubExp,
};

void applyPinPattern(PinPattern pattern, PinTarget &target,
                     const Device &device);

/// Leaves each layer that is pinned to a variant no other timings, and an
/// untimed one of that variant where it has none.
void keepPinnedTimings(const RoutinePins &pins, std::vector<Timings> &timings);

} // namespace tune::tuning

#endif // TUNE_TUNING_SEARCH_PINNING_H
