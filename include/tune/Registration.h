//===- Registration.h - All dialects and passes -----------------*- C++ -*-===//

#ifndef TUNE_REGISTRATION_H
#define TUNE_REGISTRATION_H

#include "tune/Pipeline/Pipeline.h"

namespace tune {

/// Makes our passes and pipelines, `canonicalize` and `cse` known by name.
void registerPasses();

} // namespace tune

#endif // TUNE_REGISTRATION_H
