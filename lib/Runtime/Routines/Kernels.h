//===- Kernels.h - The kernels that suit a site -----------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_KERNELS_H
#define TUNE_LIB_RUNTIME_ROUTINES_KERNELS_H

#include "Kernels/Table.h"
#include "tune/Runtime/Graph.h"
#include "tune/Runtime/Isa.h"

namespace tune::rt {

/// `isa` must be available.
const KernelTable &kernelsFor(Isa isa);

/// The fastest kind of product for a precision.
const DotKernels &dotKernelsFor(Isa isa, Precision precision);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_KERNELS_H
