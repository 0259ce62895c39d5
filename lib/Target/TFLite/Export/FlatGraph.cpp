//===- FlatGraph.cpp - A TFLite or circle model being built ---------------===//

#include "FlatGraph.h"

#include "llvm/ADT/STLExtras.h"

#include <set>
#include <unordered_map>

namespace tune::tflite {
namespace {

using flatbuffers::Offset;

schema::TensorType toFileType(rt::ElementType type) {
  using enum schema::TensorType;
  // In the order of rt::ElementType.
  return std::array{
      FLOAT32, UINT8, INT8,    INT16,    INT32,
      INT64,   BOOL,  FLOAT16, BFLOAT16, FLOAT64}[static_cast<size_t>(type)];
}

class FileWriter {
public:
  explicit FileWriter(const FlatGraph &graph) : graph(graph) {}

  Result<std::string> write(bool isCircle) {
    const std::vector<const FlatGraph::Node *> nodes = listNeeded();
    // The format's offsets have 31 bits. This leaves room for the tables.
    constexpr size_t mostBytes = 2000 << 20;
    size_t bytes = 0;
    for (Value value : needed)
      bytes += graph.tensors[value].isConstant()
                   ? graph.tensors[value].byteSize()
                   : 0;
    if (bytes > mostBytes)
      return makeError("the constants have ", bytes >> 20, " MiB, and at most ",
                       mostBytes >> 20, " can be exported");

    buffers.push_back(schema::CreateBuffer(builder));
    // Ports come first, so that they keep their names.
    const auto inputs = addPorts(graph.inputs),
               outputs = addPorts(graph.outputs);
    std::vector<Offset<schema::Operator>> operators;
    operators.reserve(nodes.size());
    for (const FlatGraph::Node *node : nodes)
      operators.push_back(addOperator(*node));
    const std::vector subgraphs = {schema::CreateSubGraphDirect(
        builder, &tensors, &inputs.first, &outputs.first, &operators, "main")};
    const std::vector signatures = {schema::CreateSignatureDefDirect(
        builder, &inputs.second, &outputs.second, "serving_default")};
    builder.Finish(
        schema::CreateModelDirect(builder, /*version=*/isCircle ? 0 : 3, &codes,
                                  &subgraphs, &buffers, &signatures),
        isCircle ? "CIR0" : "TFL3");
    return std::string(
        reinterpret_cast<const char *>(builder.GetBufferPointer()),
        builder.GetSize());
  }

private:
  std::vector<const FlatGraph::Node *> listNeeded() {
    for (const rt::Port &port : graph.outputs)
      needed.insert(port.tensor);
    std::vector<const FlatGraph::Node *> nodes;
    for (const FlatGraph::Node &node : llvm::reverse(graph.nodes)) {
      if (llvm::none_of(node.outputs,
                        [&](Value value) { return needed.contains(value); }))
        continue;
      nodes.push_back(&node);
      needed.insert(node.inputs.begin(), node.inputs.end());
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

  /// Equal constants share one.
  uint32_t addBuffer(const rt::Tensor &tensor) {
    if (!tensor.isConstant())
      return 0;
    const std::string_view bytes(static_cast<const char *>(tensor.data.get()),
                                 tensor.byteSize());
    const auto [known, isNew] =
        bufferNumbers.try_emplace(bytes, buffers.size());
    if (isNew) {
      constexpr size_t alignment = 16;
      builder.ForceVectorAlignment(bytes.size(), 1, alignment);
      const auto data = builder.CreateVector(
          reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
      buffers.push_back(schema::CreateBuffer(builder, data));
    }
    return known->second;
  }

  int32_t addTensor(Value value) {
    const auto [known, isNew] =
        tensorNumbers.try_emplace(value, tensors.size());
    if (!isNew)
      return known->second;
    const rt::Tensor &tensor = graph.tensors[value];
    Offset<schema::QuantizationParameters> parameters;
    if (const rt::Quantization &own = tensor.quantization; !own.empty()) {
      const std::vector<int64_t> zeroPoints(own.scales.size(), own.zeroPoint);
      const auto axis = graph.scaleAxes.find(value);
      parameters = schema::CreateQuantizationParametersDirect(
          builder, nullptr, nullptr, &own.scales, &zeroPoints, 0,
          axis == graph.scaleAxes.end() ? 0 : axis->second);
    }
    std::string name = tensor.name;
    while (!names.insert(name).second)
      name = concat(tensor.name, "_", ++suffixes[tensor.name]);
    const std::vector<int32_t> shape(tensor.shape.begin(), tensor.shape.end());
    const uint32_t buffer = addBuffer(tensor);
    tensors.push_back(schema::CreateTensorDirect(
        builder, &shape, toFileType(tensor.type), buffer, name.c_str(),
        parameters,
        /*is_variable=*/false, /*sparsity=*/0, /*shape_signature=*/nullptr,
        /*has_rank=*/true));
    return known->second;
  }

  std::pair<std::vector<int32_t>, std::vector<Offset<schema::TensorMap>>>
  addPorts(std::span<const rt::Port> ports) {
    std::vector<int32_t> numbers;
    std::vector<Offset<schema::TensorMap>> entries;
    for (const rt::Port &port : ports) {
      numbers.push_back(addTensor(port.tensor));
      entries.push_back(schema::CreateTensorMapDirect(
          builder, port.name.c_str(), numbers.back()));
    }
    return {numbers, entries};
  }

  Offset<schema::Operator> addOperator(const FlatGraph::Node &node) {
    const auto [code, isNew] =
        codeNumbers.try_emplace({node.code, node.version}, codes.size());
    if (isNew)
      codes.push_back(schema::CreateOperatorCode(
          builder,
          static_cast<int8_t>(
              std::min(node.code, Code::PLACEHOLDER_FOR_GREATER_OP_CODES)),
          0, node.version, node.code));
    std::vector<int32_t> inputs = node.inputs, outputs = node.outputs;
    for (int32_t &value : llvm::concat<int32_t>(inputs, outputs))
      value = addTensor(value);
    const Offset<void> options =
        node.options.write ? node.options.write(builder) : 0;
    return schema::CreateOperatorDirect(builder, code->second, &inputs,
                                        &outputs, node.options.type, options);
  }

  const FlatGraph &graph;
  flatbuffers::FlatBufferBuilder builder;
  std::set<Value> needed;
  std::vector<Offset<schema::Buffer>> buffers;
  std::vector<Offset<schema::Tensor>> tensors;
  std::vector<Offset<schema::OperatorCode>> codes;
  std::unordered_map<std::string_view, uint32_t> bufferNumbers;
  std::map<Value, int32_t> tensorNumbers;
  std::map<std::pair<Code, int>, uint32_t> codeNumbers;
  std::set<std::string> names;
  std::map<std::string, int> suffixes;
};

} // namespace

Result<std::string> FlatGraph::serialize(bool isCircle) const {
  return FileWriter(*this).write(isCircle);
}

} // namespace tune::tflite
