//===- Routines.h - The ways to compute a layer -----------------*- C++ -*-===//

#ifndef TUNE_RUNTIME_ROUTINES_H
#define TUNE_RUNTIME_ROUTINES_H

#include "tune/Runtime/Graph.h"
#include "tune/Runtime/Isa.h"

namespace tune::rt {

/// The most layers that one routine covers.
constexpr size_t maxLayersPerCall = 4;

/// The routines worth timing for `count` layers of a verified graph, from
/// `first` on. For one layer the list is never empty and starts with the
/// default, which depends on the layer and the target alone. Several layers
/// have routines only if they are of one precision, and either are matmuls of
/// one input or form a chain in which each result but the last is read by the
/// next layer alone.
///
/// Every single layer also runs on PRECISION/reference, which is listed only
/// where there is nothing faster.
std::vector<Routine> listRoutines(const Graph &graph, size_t first,
                                  size_t count, const Target &target);

/// Whether a layer without weights has sums too long for the 32 bits of
/// `cpu:qint8`. Weights get scales at which their sums fit.
bool byteSumsMayOverflow(const Graph &graph, const Layer &layer);

/// Every PRECISION/VARIANT that this build has, on any instruction set.
std::vector<std::string> routineNames();

/// Checks that this build has the call's variant, if it names one, and that the
/// variant has its parameters and can cover its number of layers.
Status verify(const Call &call);

/// The call's routine without what verify() refuses, which a load ignores too.
Routine knownPartOf(const Call &call);

/// `routine` with only the parameters that decide how it packs weights.
Routine packingOf(const Routine &routine);

/// The calls that a verified graph makes on `target`: its own, with default
/// routines in place of those that do not apply there.
std::vector<Call> resolveCalls(const Graph &graph, const Target &target);

} // namespace tune::rt

#endif // TUNE_RUNTIME_ROUTINES_H
