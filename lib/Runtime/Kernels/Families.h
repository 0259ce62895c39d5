//===- Families.h - Each file's part of the kernel table --------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_FAMILIES_H
#define TUNE_LIB_RUNTIME_KERNELS_FAMILIES_H

#include "Primitives.h"

namespace tune::rt::TUNE_ISA {

void addGemm(KernelTable &table);
void addDepthwise(KernelTable &table);
void addWinograd(KernelTable &table);
void addElementwise(KernelTable &table);
void addWindow(KernelTable &table);
void addCopy(KernelTable &table);

/// Calls `body.operator()<Dot>(kernels)` for each kind of product there is.
template <typename Body, typename MaybeByteDot = ByteDot>
void forEachDot(KernelTable &table, const Body &body) {
  body.template operator()<FloatDot>(table.floats);
  body.template operator()<ShortDot>(table.shorts);
  if constexpr (!__is_same(MaybeByteDot, void))
    body.template operator()<MaybeByteDot>(table.bytes);
}

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_FAMILIES_H
