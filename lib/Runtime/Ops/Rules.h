//===- Rules.h - What the families of ops share -----------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_OPS_RULES_H
#define TUNE_LIB_RUNTIME_OPS_RULES_H

#include "OpAttributes.h"
#include "tune/Runtime/Ops.h"

namespace tune::rt {

void addProductOps(std::vector<OpInfo> &ops);
void addAxisOps(std::vector<OpInfo> &ops);
void addElementwiseOps(std::vector<OpInfo> &ops);
void addMovementOps(std::vector<OpInfo> &ops);

Result<Shape> sameShape(OperandShapes operands, const Attributes &attributes);
/// Shapes of equal rank, where dimensions of 1 broadcast.
Result<Shape> broadcast(const Shape &lhs, const Shape &rhs);

Result<ElementType> allFloat(OperandTypes types, const Attributes &attributes);
/// All f32, or all f64.
Result<ElementType> allReal(OperandTypes types, const Attributes &attributes);
Result<ElementType> allAlike(OperandTypes types, const Attributes &attributes);

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_OPS_RULES_H
