//===- Placement.h - Where each tensor of a plan lies -----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_PLACEMENT_H
#define TUNE_LIB_RUNTIME_PLACEMENT_H

#include "Plan.h"

namespace tune::rt {

/// Lets tensors share memory wherever that spares a step its copy, and lays out
/// the arena. The plan has its steps, which are not yet packed.
void placeTensors(Plan &plan);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_PLACEMENT_H
