//===- OpTable.h - The ONNX ops that import ---------------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_OPTABLE_H
#define TUNE_LIB_TARGET_ONNX_OPTABLE_H

#include "Node.h"

#include <climits>

namespace tune::importer {

/// The opsets whose rules the handlers follow.
constexpr int64_t oldestOpset = 7;
constexpr int64_t newestOpset = 29;

struct OpHandler {
  /// So many inputs at the front must be given.
  size_t requiredInputs;
  /// Returns the node's first output, or any value if that has no name. Others
  /// go to Node::setOutput.
  std::function<Result<Value>(Node &node, GraphBuilder &builder)> import;
  int64_t sinceOpset = oldestOpset;
  /// What is refused, for the page of supported ops: a short Markdown phrase
  /// with no full stop, or nothing.
  std::string_view limits = {};
  /// The inputs that decide a shape or a branch, by index, with what to call
  /// each. Computed ones are refused along with the unsupported ops.
  std::map<int, std::string_view> staticInputs = {};
  /// Of the inputs after so many, only shape and type are read.
  int valueInputs = INT_MAX;
  /// Whether an input may be a sequence.
  bool takesSequences = false;
  /// Whether an initializer may be INT4 or UINT4. The handler gets it as i16.
  bool takesNibbles = false;
};

constexpr std::string_view microsoftDomain = "com.microsoft";

/// By op type, with the domain and a dot before it unless that is the default.
using OpTable = std::map<std::string_view, OpHandler>;

bool isDefaultDomain(std::string_view domain);

/// Null for an op that is not supported.
const OpHandler *findHandler(std::string_view domain, std::string_view op);

/// Imports a node of a standard op that is made up of these.
Result<Value>
importAs(std::string_view op, GraphBuilder &builder, Operands inputs,
         std::map<std::string, NodeAttribute, std::less<>> attributes = {});

void addActivationOps(OpTable &table);
void addArithmeticOps(OpTable &table);
void addAttentionOps(OpTable &table);
void addBitwiseOps(OpTable &table);
void addBlockQuantizedOps(OpTable &table);
void addConstantOps(OpTable &table);
void addControlFlowOps(OpTable &table);
void addConvolutionOps(OpTable &table);
void addDenseOps(OpTable &table);
void addEinsumOp(OpTable &table);
void addFourierOps(OpTable &table);
void addFusedOps(OpTable &table);
void addGatherOps(OpTable &table);
void addGridOps(OpTable &table);
void addGroupQueryAttentionOp(OpTable &table);
void addLogicOps(OpTable &table);
void addLossOps(OpTable &table);
void addNormOps(OpTable &table);
void addPoolOps(OpTable &table);
void addQuantizationOps(OpTable &table);
void addRandomOps(OpTable &table);
void addRecurrentOps(OpTable &table);
void addReducingOps(OpTable &table);
void addResizeOps(OpTable &table);
void addRoiAlignOp(OpTable &table);
void addSelectionOps(OpTable &table);
void addSequenceOps(OpTable &table);
void addShapeOps(OpTable &table);
void addSliceOps(OpTable &table);
void addTransformerOps(OpTable &table);
void addUnpoolingOps(OpTable &table);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_OPTABLE_H
