//===- NodeOrder.h - Which nodes to import, and when ------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_NODEORDER_H
#define TUNE_LIB_TARGET_ONNX_NODEORDER_H

#include "tune/Support/Result.h"

#include <set>
#include <vector>

namespace onnx {
class GraphProto;
class NodeProto;
} // namespace onnx

namespace tune::importer {

/// The graph's inputs, initializers and node outputs, without its subgraphs'.
std::set<std::string> definedNames(const onnx::GraphProto &graph);

/// The node's inputs, and all that its subgraphs read.
std::vector<std::string> readNames(const onnx::NodeProto &node);

/// The indices of the nodes that an output depends on, each after those that it
/// reads from, and otherwise in the file's order.
Result<std::vector<int>> orderNodes(const onnx::GraphProto &graph);

/// Its op, name and first output: node names may be missing or repeated.
std::string describe(const onnx::NodeProto &node);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_NODEORDER_H
