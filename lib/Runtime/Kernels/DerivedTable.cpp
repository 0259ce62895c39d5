//===- DerivedTable.cpp - A set that only adds products to another --------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_BASE_ISA {
void applyRareCurve(const OutputStage &stage, TUNE_ISA::Floats *values,
                    int count);
} // namespace tune::rt::TUNE_BASE_ISA

namespace tune::rt::TUNE_ISA {

void applyRareCurve(const OutputStage &stage, Floats *values, int count) {
  TUNE_BASE_ISA::applyRareCurve(stage, values, count);
}

KernelTable makeTable() {
  KernelTable table = TUNE_BASE_ISA::makeTable();
  // They only stand in for the products of bytes.
  table.pairs = {};
  addGemm(table);
  addBlockGemm(table);
  addDepthwise(table);
  addStrips(table);
  return table;
}

} // namespace tune::rt::TUNE_ISA
