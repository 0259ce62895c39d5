//===- FlatGraph.h - A TFLite or circle model being built -------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_EXPORT_FLATGRAPH_H
#define TUNE_LIB_TARGET_TFLITE_EXPORT_FLATGRAPH_H

#include "Schema_generated.h"
#include "tune/Runtime/Graph.h"

#include <deque>

namespace tune::tflite {

using Code = schema::BuiltinOperator;
/// An index into FlatGraph::tensors.
using Value = int32_t;

/// Writes an op's table of options.
struct Options {
  Options() = default;
  /// Takes one of the schema's Create functions, and all its fields.
  template <typename Table, typename... Fields>
  Options(flatbuffers::Offset<Table> (*create)(flatbuffers::FlatBufferBuilder &,
                                               Fields...),
          std::type_identity_t<Fields>... fields)
      : type(schema::BuiltinOptionsTraits<Table>::enum_value),
        write([=](flatbuffers::FlatBufferBuilder &builder) {
          return create(builder, fields...).Union();
        }) {}

  schema::BuiltinOptions type = schema::BuiltinOptions::NONE;
  std::function<flatbuffers::Offset<void>(flatbuffers::FlatBufferBuilder &)>
      write;
};

struct FlatGraph {
  struct Node {
    Code code;
    std::vector<Value> inputs, outputs;
    Options options;
    /// A runtime that is older than this version of the op refuses the file.
    int version = 1;
  };

  /// Their names need not be unique yet.
  std::deque<rt::Tensor> tensors;
  /// For the tensors whose scales lie along another axis than the first.
  std::map<Value, int> scaleAxes;
  std::vector<Node> nodes;
  /// No two have the same tensor.
  std::vector<rt::Port> inputs, outputs;

  /// Leaves out what no output needs.
  Result<std::string> serialize(bool isCircle) const;
};

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_EXPORT_FLATGRAPH_H
