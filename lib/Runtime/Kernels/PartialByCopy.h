//===- PartialByCopy.h - Partial vectors without masks ----------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_PARTIALBYCOPY_H
#define TUNE_LIB_RUNTIME_KERNELS_PARTIALBYCOPY_H

#include "Kernels/Vector.h"

namespace tune::rt::TUNE_ISA {

/// Reads `bytes` bytes, at most a T's; the rest is 0.
template <typename T>
TUNE_INLINE T loadPart(const void *from, int64_t bytes) {
  T value = {};
  __builtin_memcpy(&value, from, bytes);
  return value;
}

template <typename T>
TUNE_INLINE void storePart(void *to, T value, int64_t bytes) {
  __builtin_memcpy(to, &value, bytes);
}

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_PARTIALBYCOPY_H
