//===- OnnxGraph.h - An ONNX graph as plain data ----------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_EXPORT_ONNXGRAPH_H
#define TUNE_LIB_TARGET_ONNX_EXPORT_ONNXGRAPH_H

#include "tune/Runtime/Graph.h"

#include <set>

namespace tune::exporter {

/// The oldest that has LayerNormalization, so that most runtimes can read it.
constexpr int64_t commonOpset = 17;
/// The oldest that quantizes to 16 bits.
constexpr int64_t wideOpset = 21;

using Ints = std::vector<int64_t>;

/// An index into OnnxGraph::names.
using ValueId = size_t;

using NodeAttributes =
    std::map<std::string, std::variant<int64_t, float, std::string, Ints>>;

struct Node {
  std::string op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  NodeAttributes attributes;
};

/// A value with its type and shape, and an initializer's data.
struct Declaration {
  ValueId value = 0;
  rt::Tensor tensor;
};

/// A TensorProto.DataType.
int64_t toDataType(rt::ElementType type);

class OnnxGraph {
public:
  /// Keeps a port's name from being given to anything else.
  void reserve(const std::string &port) { taken.insert(port); }
  /// New values are named after this.
  void setStem(std::string text) { stem = std::move(text); }
  /// Gives the latest node's result this name, if it is free.
  void suggestName(ValueId value, const std::string &wanted);

  ValueId addInput(const std::string &port, const rt::Tensor &tensor);
  Status addOutput(const std::string &port, ValueId value,
                   const rt::Tensor &tensor);

  /// Returns the last of the node's outputs.
  ValueId add(const std::string &op, std::vector<ValueId> operands,
              NodeAttributes attributes = {}, size_t outputCount = 1);
  ValueId cast(ValueId value, rt::ElementType type);
  ValueId reduce(const std::string &op, ValueId value, const Ints &axes);
  ValueId reshape(ValueId value, const rt::Shape &shape);

  /// Small constants that are equal are stored once.
  ValueId constant(rt::Tensor tensor);
  ValueId floats(rt::Shape shape, std::vector<float> values);
  ValueId scalar(double value);
  /// Narrows `values` to `type`, which is not f32.
  ValueId integers(rt::ElementType type, rt::Shape shape, const Ints &values);
  ValueId list(const Ints &values);

  std::string name;
  int64_t opset = commonOpset;
  /// Whether floats() and scalar() give f64, for a layer that reads that.
  bool usesDoubles = false;
  std::vector<std::string> names;
  std::vector<Node> nodes;
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::vector<Declaration> initializers;

private:
  ValueId createValue(const std::string &kind);

  std::string stem;
  std::set<std::string> taken;
  std::set<ValueId> ports;
  std::map<std::tuple<rt::ElementType, rt::Shape, std::string>, ValueId> shared;
};

} // namespace tune::exporter

#endif // TUNE_LIB_TARGET_ONNX_EXPORT_ONNXGRAPH_H
