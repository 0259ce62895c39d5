//===- RangeStep.h - Steps that work element by element ---------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_RANGESTEP_H
#define TUNE_LIB_RUNTIME_ROUTINES_RANGESTEP_H

#include "Routines/Step.h"

namespace tune::rt {

/// A unary or binary op or a conversion: a part of its result can be computed
/// into any memory.
class RangeStep : public Step {
public:
  /// Computes `count` elements from `begin` on. They are whole slices along one
  /// axis, at one index of each axis before it.
  virtual void computeRange(const Workspace &workspace, int64_t begin,
                            int64_t count, char *scratch, char *to) const = 0;
};

bool hasRangeStep(const Site &site);
std::unique_ptr<RangeStep> createRangeStep(const Site &site);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_RANGESTEP_H
