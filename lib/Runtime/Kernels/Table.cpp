//===- Table.cpp - The vector kernels of one instruction set --------------===//

#include "Kernels/Families.h"

namespace tune::rt::TUNE_ISA {

KernelTable makeTable() {
  KernelTable table = {.lanes = lanes};
  addGemm(table);
  addBlockGemm(table);
  addDepthwise(table);
  addStrips(table);
  addWinograd(table);
  addElementwise(table);
  addWindow(table);
  addCurves(table);
  addRows(table);
  addScaleLines(table);
  addScaleRows(table);
  addRolling(table);
  addSliding(table);
  addSoftmax(table);
  addPack(table);
  addCopy(table);
  return table;
}

} // namespace tune::rt::TUNE_ISA
