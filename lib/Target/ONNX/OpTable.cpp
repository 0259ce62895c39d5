//===- OpTable.cpp - The ONNX ops that import -----------------------------===//

#include "OpTable.h"

#include "tune/Target/SupportedOps.h"

namespace tune::importer {

static const OpTable &opTable() {
  static const OpTable table = [] {
    OpTable all;
    for (auto *add : {addActivationOps, addArithmeticOps, addAttentionOps,
                      addConstantOps, addConvolutionOps, addDenseOps,
                      addEinsumOp, addGatherOps, addLogicOps, addNormOps,
                      addPoolOps, addQuantizationOps, addRecurrentOps,
                      addReducingOps, addResizeOps, addShapeOps, addSliceOps})
      add(all);
    return all;
  }();
  return table;
}

bool isDefaultDomain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

const OpHandler *findHandler(std::string_view domain, std::string_view op) {
  auto entry = opTable().find(op);
  return isDefaultDomain(domain) && entry != opTable().end() ? &entry->second
                                                             : nullptr;
}

} // namespace tune::importer

std::vector<tune::SupportedOp> tune::listOnnxOps() {
  std::vector<SupportedOp> ops;
  for (const auto &[name, handler] : importer::opTable())
    ops.push_back({name, handler.limits});
  return ops;
}
