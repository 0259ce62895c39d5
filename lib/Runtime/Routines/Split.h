//===- Split.h - How a step divides between threads -------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_SPLIT_H
#define TUNE_LIB_RUNTIME_ROUTINES_SPLIT_H

#include "Routines/Variants.h"

namespace tune::rt {

/// The values of the `split` parameter.
enum class Split : uint8_t { None, Rows, Channels };

/// A recipe made for one thread has no `split`, so that it takes the default on
/// more. `most` is the last value that the routine has.
Split readSplit(const Site &site, const Parameters &parameters, Split most);

/// Each of `candidates` with each split up to `most`, the default first.
std::vector<Parameters>
withSplits(const Site &site, std::vector<Parameters> candidates, Split most);

/// The candidates of a routine that has no other parameter.
std::vector<Parameters> splitsAlone(const Site &site);

/// The threads of such a routine.
int threadsFor(const Site &site, const Parameters &parameters);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_SPLIT_H
