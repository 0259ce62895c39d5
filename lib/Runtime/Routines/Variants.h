//===- Variants.h - The routines that the runtime has -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_VARIANTS_H
#define TUNE_LIB_RUNTIME_ROUTINES_VARIANTS_H

#include "Routines/Step.h"

#include <algorithm>

namespace tune::rt {

using Parameters = decltype(Routine::parameters);

/// Parameters come from files of any age and from other machines, so one that
/// is missing takes its default and one that is out of range the nearest bound.
inline int64_t readParameter(const Parameters &parameters,
                             std::string_view name, int64_t fallback,
                             int64_t least, int64_t most) {
  auto entry = parameters.find(name);
  return std::clamp(entry == parameters.end() ? fallback : entry->second, least,
                    most);
}

enum class Coverage : uint8_t {
  OneLayer,
  /// Each result but the last is read by the next layer alone.
  Chain,
  /// All have the same first operand, and none reads another's result.
  Siblings,
};

struct Format;

struct ParameterInfo {
  std::string_view name;
  bool affectsPacking = false;
};

/// The part of a routine's name after the slash, at every precision.
struct Variant {
  std::string_view name;
  bool (*applies)(const Site &site);
  /// Null for one layer with weights, which its Packing binds.
  std::unique_ptr<Step> (*bind)(const Site &site, const Parameters &parameters);
  /// How to pack the weights of one of its layers. Null if it has none, or
  /// reads them as they are.
  Format (*format)(const Site &layer, const Parameters &parameters) = nullptr;
  /// Besides `threads` and `split`. With a `mostSplit` of None it has none at
  /// all.
  std::array<ParameterInfo, 3> parameters = {};
  Split mostSplit = Split::Rows;
  /// Values of `parameters` worth timing, best guess first.
  std::vector<Parameters> (*candidates)(const Site &site) = nullptr;
  /// Whether to take it untimed over later ones in the table. Null for always.
  bool (*isPromising)(const Site &site) = nullptr;
  Coverage covers = Coverage::OneLayer;
};

template <auto... Kinds>
bool isOp(const Site &site) {
  return site.layer().op.is(Kinds...);
}

template <typename StepType>
std::unique_ptr<Step> bindAs(const Site &site, const Parameters &parameters) {
  if constexpr (std::is_constructible_v<StepType, Site>)
    return std::make_unique<StepType>(site);
  else
    return std::make_unique<StepType>(site, parameters);
}

extern const Variant winogradVariant, stripsVariant, depthwiseVariant,
    pairsVariant, directVariant, poolVariant, reduceVariant, elementwiseVariant,
    transposeVariant, scaledVariant, batchMatmulVariant, attentionVariant,
    rowVariant, copyVariant, lookupVariant, viewVariant, bandedVariant,
    jointVariant, pickVariant, scatterVariant, recurrentVariant, controlVariant,
    blocksVariant, cachedVariant, referenceVariant;

/// For the elementwise ops that have no scales.
bool hasMapStep(const Site &site);
std::unique_ptr<Step> bindMap(const Site &site);

/// Null for a routine that names none that this build has.
const Variant *findVariant(std::string_view routine);

/// The step for a call that resolveCalls() gave, with its tiles.
std::unique_ptr<Step> bindStep(const Site &site, const Routine &routine);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_VARIANTS_H
