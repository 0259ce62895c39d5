//===- OpTable.cpp - The TFLite and circle ops that import ----------------===//

#include "OpTable.h"

#include "Variables.h"
#include "tune/Target/SupportedOps.h"

#include <algorithm>

namespace tune::tflite {

static const OpTable &opTable() {
  static const OpTable table = [] {
    OpTable all;
    for (auto add : {addArithmeticOps, addConstantOps, addControlFlowOps,
                     addDenseOps, addDetectionOps, addFunctionOps, addImageOps,
                     addIndexingOps, addNormOps, addRandomOps, addRecurrentOps,
                     addReductionOps, addShapeOps, addSlicingOps, addWindowOps})
      add(all);
    return all;
  }();
  return table;
}

const OpHandler *findHandler(const ModelFile &file,
                             const schema::Operator &op) {
  const Opcode code = file.opcode(op);
  const auto found = opTable().find(
      code == Opcode::CUSTOM ? OpKey(file.customName(op)) : code);
  return found == opTable().end() ? nullptr : &found->second;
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
  for (const auto &[key, handler] : tflite::opTable()) {
    const auto *code = std::get_if<tflite::Opcode>(&key);
    ops.push_back({code ? EnumNameBuiltinOperator(*code)
                        : std::get<std::string_view>(key).data(),
                   handler.limits});
  }
  for (const auto &[code, limits] : tflite::variableOps)
    ops.push_back({EnumNameBuiltinOperator(code), limits});
  std::ranges::sort(ops, {}, &SupportedOp::name);
  return ops;
}
