//===- OpTable.cpp - The TFLite and circle ops that import ----------------===//

#include "OpTable.h"

#include "tune/Target/SupportedOps.h"

#include <algorithm>

namespace tune::tflite {

const OpTable &opTable() {
  static const OpTable table = [] {
    OpTable all;
    for (auto add : {addArithmeticOps, addConstantOps, addDenseOps,
                     addFunctionOps, addImageOps, addIndexingOps, addNormOps,
                     addReductionOps, addShapeOps, addSlicingOps, addWindowOps})
      add(all);
    return all;
  }();
  return table;
}

Status expectRank(const Value &value, size_t rank) {
  if (value.shape.size() != rank || value.isEmpty())
    return makeError("'", value.name, "' has shape ", formatShape(value.shape),
                     ", expected ", rank, " axes, none empty");
  return {};
}

} // namespace tune::tflite

std::vector<tune::SupportedOp> tune::listTFLiteOps() {
  std::vector<SupportedOp> ops;
  for (const auto &[code, handler] : tflite::opTable())
    ops.push_back({EnumNameBuiltinOperator(code), handler.limits});
  std::ranges::sort(ops, {}, &SupportedOp::name);
  return ops;
}
