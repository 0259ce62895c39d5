//===- Timing.h - Measuring routines, programs and the CPU ------*- C++ -*-===//

#ifndef TUNE_RUNTIME_TIMING_H
#define TUNE_RUNTIME_TIMING_H

#include "tune/Runtime/Session.h"

namespace tune::rt {

/// Times each of `routines` on all layers of `piece`, a part of a model whose
/// weights and arena take `modelBytes` in all. Before each run the rest of that
/// memory passes through the cache and the inputs are written, as in the model.
/// Gives each routine's time as a multiple of a yardstick's, which runs right
/// after it, since a shared host changes speed.
Result<std::vector<double>> timeRoutines(const Graph &piece,
                                         std::span<const Routine> routines,
                                         const Target &target,
                                         size_t modelBytes);
/// That yardstick's nanoseconds, at best.
double timeYardstick(Isa isa);

/// Milliseconds of each run of `session` on `inputs`, after a warm-up: at least
/// `minRuns` of them, and as many more as fit in `seconds`. With no inputs it
/// makes seeded ones, and ignores any NaN that comes of them.
Result<std::vector<double>> timeRuns(Session &session,
                                     std::span<const void *const> inputs,
                                     int minRuns, double seconds,
                                     Observer *observer = nullptr);

double median(std::vector<double> values);

/// Multiply-accumulates a second on one core, with operands in registers.
double measurePeak(Isa isa, Precision precision);

} // namespace tune::rt

#endif // TUNE_RUNTIME_TIMING_H
