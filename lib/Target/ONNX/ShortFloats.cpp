//===- ShortFloats.cpp - Where a Cast to a 16-bit float must round --------===//

#include "ShortFloats.h"

#include "onnx/onnx_pb.h"

#include "NodeOrder.h"

#include <set>

namespace tune::importer {

std::optional<rt::ElementType> shortFloatType(int64_t dataType) {
  if (dataType == onnx::TensorProto::FLOAT16)
    return rt::ElementType::F16;
  return dataType == onnx::TensorProto::BFLOAT16
             ? std::optional(rt::ElementType::BF16)
             : std::nullopt;
}

std::map<std::string, rt::ElementType>
findRoundingCasts(const onnx::GraphProto &graph, std::span<const int> order) {
  static const std::set<std::string> exact = {
      "ArgMax",      "ArgMin",  "Cast",           "CastLike", "Ceil",  "Equal",
      "Floor",       "Greater", "GreaterOrEqual", "If",       "IsInf", "Less",
      "LessOrEqual", "Mod",     "Round",          "Sign",     "TopK"};
  static const std::set<std::string> moving = {
      "Abs",  "Concat",    "Expand",    "Flatten", "Gather", "Identity",
      "Neg",  "Pad",       "Reshape",   "Slice",   "Split",  "Squeeze",
      "Tile", "Transpose", "Unsqueeze", "Where"};
  std::set<std::string> readExactly;
  for (size_t i = order.size(); i-- > 0;) {
    const onnx::NodeProto &node = graph.node(order[i]);
    bool passes = false;
    for (const std::string &name : node.output())
      passes |= moving.contains(node.op_type()) && readExactly.contains(name);
    if (passes || exact.contains(node.op_type()))
      for (const std::string &name : readNames(node))
        readExactly.insert(name);
  }

  // For CastLike, a float is taken to have the type of what it is computed
  // from.
  std::map<std::string, int64_t> types;
  for (const onnx::ValueInfoProto &input : graph.input())
    types[input.name()] = input.type().tensor_type().elem_type();
  for (const onnx::TensorProto &initializer : graph.initializer())
    types[initializer.name()] = initializer.data_type();
  std::map<std::string, rt::ElementType> casts;
  for (int index : order) {
    const onnx::NodeProto &node = graph.node(index);
    const int like =
        node.op_type() == "CastLike" || node.op_type() == "Where" ? 1 : 0;
    int64_t type = like < node.input_size() ? types[node.input(like)] : 0;
    for (const onnx::AttributeProto &attribute : node.attribute())
      type = attribute.name() == "to" ? attribute.i()
             : attribute.has_t()      ? attribute.t().data_type()
                                      : type;
    for (const std::string &name : node.output()) {
      types[name] = type;
      if (node.op_type().starts_with("Cast") && shortFloatType(type) &&
          readExactly.contains(name))
        casts[name] = *shortFloatType(type);
    }
  }
  return casts;
}

} // namespace tune::importer
