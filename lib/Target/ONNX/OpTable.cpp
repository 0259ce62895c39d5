//===- OpTable.cpp - The ONNX ops that import -----------------------------===//

#include "OpTable.h"

#include "tune/Target/SupportedOps.h"

namespace tune::importer {

static const OpTable &opTable() {
  static const OpTable table = [] {
    OpTable all;
    for (auto *add : {addActivationOps,
                      addArithmeticOps,
                      addAttentionOps,
                      addConstantOps,
                      addConvolutionOps,
                      addDenseOps,
                      addEinsumOp,
                      addGatherOps,
                      addLogicOps,
                      addNormOps,
                      addPoolOps,
                      addQuantizationOps,
                      addRecurrentOps,
                      addReducingOps,
                      addResizeOps,
                      addShapeOps,
                      addSliceOps,
                      addFourierOps,
                      addFusedOps,
                      addGridOps,
                      addTransformerOps,
                      addControlFlowOps,
                      addSelectionOps,
                      addSequenceOps,
                      addRandomOps,
                      addBitwiseOps,
                      addLossOps,
                      addRoiAlignOp,
                      addUnpoolingOps,
                      addBlockQuantizedOps,
                      addGroupQueryAttentionOp})
      add(all);
    return all;
  }();
  return table;
}

bool isDefaultDomain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

const OpHandler *findHandler(std::string_view domain, std::string_view op) {
  if (op.find('.') != op.npos)
    return nullptr;
  auto entry = isDefaultDomain(domain)
                   ? opTable().find(op)
                   : opTable().find(concat(domain, ".", op));
  return entry == opTable().end() ? nullptr : &entry->second;
}

Result<Value>
importAs(std::string_view op, GraphBuilder &builder, Operands inputs,
         std::map<std::string, NodeAttribute, std::less<>> attributes) {
  Node node(newestOpset, std::move(inputs), std::move(attributes),
            {builder.currentTarget()});
  Result<Value> result = opTable().at(op).import(node, builder);
  TUNE_TRY(node.finish(result));
  return result;
}

} // namespace tune::importer

std::vector<tune::SupportedOp> tune::listOnnxOps() {
  std::vector<SupportedOp> ops;
  for (const auto &[name, handler] : importer::opTable())
    ops.push_back({name, handler.limits});
  return ops;
}
