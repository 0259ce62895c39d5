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
  Result<Value> (*import)(Node &node, GraphBuilder &builder);
  int64_t sinceOpset = oldestOpset;
  /// What is refused, for the page of supported ops: a short Markdown phrase
  /// with no full stop, or nothing.
  std::string_view limits = {};
  /// Whether the op has no layer, so that its result must be constant.
  bool constantOnly = false;
  /// Of the inputs after so many, only shape and type are read.
  int valueInputs = INT_MAX;
};

/// By op type, for the default domain.
using OpTable = std::map<std::string_view, OpHandler>;

void addArithmeticOps(OpTable &table);
void addActivationOps(OpTable &table);
void addConstantOps(OpTable &table);
void addDenseOps(OpTable &table);
void addShapeOps(OpTable &table);
void addWindowOps(OpTable &table);

/// NumPy's broadcasting of a constant against a shape.
Result<Value> expandConstant(const Value &value, const rt::Shape &shape);

/// Add, Sub, Mul or Div (`kind` is the dialect's) with NumPy's broadcasting, on
/// the host for two constants. The layer has the target's name if `isLast`.
Result<Value> buildBinary(GraphBuilder &builder, const std::string &kind,
                          const Value &lhs, const Value &rhs, bool isLast);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_OPTABLE_H
