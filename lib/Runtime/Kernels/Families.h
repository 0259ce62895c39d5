//===- Families.h - Each file's part of the kernel table --------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_KERNELS_FAMILIES_H
#define TUNE_LIB_RUNTIME_KERNELS_FAMILIES_H

#include "Primitives.h"

namespace tune::rt::TUNE_ISA {

void addGemm(KernelTable &table);
void addBlockGemm(KernelTable &table);
void addDepthwise(KernelTable &table);
void addStrips(KernelTable &table);
void addWinograd(KernelTable &table);
void addElementwise(KernelTable &table);
void addWindow(KernelTable &table);
void addCurves(KernelTable &table);
void addRows(KernelTable &table);
void addScaleLines(KernelTable &table);
void addScaleRows(KernelTable &table);
void addRolling(KernelTable &table);
void addSliding(KernelTable &table);
void addSoftmax(KernelTable &table);
void addPack(KernelTable &table);
void addCopy(KernelTable &table);

} // namespace tune::rt::TUNE_ISA

#endif // TUNE_LIB_RUNTIME_KERNELS_FAMILIES_H
