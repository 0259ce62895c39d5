//===- Race.h - A plan timed whole against the float plan -------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_RACE_H
#define TUNE_LIB_TUNING_SEARCH_RACE_H

#include "tune/Tuning/Search/Search.h"

namespace tune::tuning {

/// f32 for every layer.
ModelPrecisions makeAllFloat(Entries entries);

/// Gives finished plans the routines that later passes will. A plan that rounds
/// at its ports has further layers, and keeps its default routines.
Status assignBestRoutines(const SearchProblem &problem,
                          const ModelPrecisions &precisions,
                          std::span<Entry> plans);

/// The float plan's time over that of `precisions`, each on its best routines
/// and summed over the entry points. Nothing if they are the same plan, or fail
/// on made-up inputs.
Result<std::optional<double>> measureSpeedUp(const SearchProblem &problem,
                                             const ModelPrecisions &precisions,
                                             const Race &race);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_RACE_H
