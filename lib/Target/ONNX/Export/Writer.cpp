//===- Writer.cpp - An ONNX graph as files --------------------------------===//

#include "Writer.h"

#include "onnx/onnx_pb.h"
#include "tune/Support/File.h"

#include <bit>
#include <climits>
#include <filesystem>

static_assert(std::endian::native == std::endian::little,
              "ONNX's raw data is little-endian");

namespace tune::exporter {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

/// Smaller constants stay in the model, where shape inference can read them.
constexpr size_t minExternalBytes = 1024;
/// So that a runtime can map each constant.
constexpr uint64_t externalAlignment = 4096;
/// What is left of protobuf's 2 GB for constants.
constexpr uint64_t maxInternalBytes = INT_MAX - (uint64_t{1} << 26);

void declare(onnx::ValueInfoProto &info, const OnnxGraph &graph,
             const Declaration &port) {
  info.set_name(graph.names[port.value]);
  auto &type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(toDataType(port.tensor.type)));
  onnx::TensorShapeProto &shape = *type.mutable_shape();
  for (int64_t size : port.tensor.shape)
    shape.add_dim()->set_dim_value(size);
}

void encode(onnx::NodeProto &proto, const OnnxGraph &graph, const Node &node) {
  proto.set_op_type(node.op);
  proto.set_name(graph.names[node.outputs.back()]);
  for (ValueId input : node.inputs)
    proto.add_input(graph.names[input]);
  for (ValueId output : node.outputs)
    proto.add_output(graph.names[output]);
  for (const auto &[name, value] : node.attributes) {
    AttributeProto &attribute = *proto.add_attribute();
    attribute.set_name(name);
    if (const auto *integer = std::get_if<int64_t>(&value)) {
      attribute.set_type(AttributeProto::INT);
      attribute.set_i(*integer);
    } else if (const auto *real = std::get_if<float>(&value)) {
      attribute.set_type(AttributeProto::FLOAT);
      attribute.set_f(*real);
    } else if (const auto *text = std::get_if<std::string>(&value)) {
      attribute.set_type(AttributeProto::STRING);
      attribute.set_s(*text);
    } else {
      attribute.set_type(AttributeProto::INTS);
      for (int64_t element : std::get<Ints>(value))
        attribute.add_ints(element);
    }
  }
}

struct DataFile {
  OutputFile file;
  std::string location;
  uint64_t size = 0;

  Status append(TensorProto &proto, std::string_view bytes) {
    std::string padding(-size % externalAlignment, 0);
    size += padding.size();
    proto.set_data_location(TensorProto::EXTERNAL);
    auto note = [&](const char *key, const std::string &value) {
      onnx::StringStringEntryProto &entry = *proto.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    note("location", location);
    note("offset", concat(size));
    note("length", concat(bytes.size()));
    size += bytes.size();
    TUNE_TRY(file.write(padding));
    return file.write(bytes);
  }
};

Status encode(onnx::GraphProto &proto, const OnnxGraph &graph,
              std::optional<DataFile> &data) {
  proto.set_name(graph.name);
  for (const Declaration &input : graph.inputs)
    declare(*proto.add_input(), graph, input);
  for (const Declaration &output : graph.outputs)
    declare(*proto.add_output(), graph, output);
  for (const Node &node : graph.nodes)
    encode(*proto.add_node(), graph, node);
  for (const auto &[value, tensor] : graph.initializers) {
    TensorProto &initializer = *proto.add_initializer();
    initializer.set_name(graph.names[value]);
    initializer.set_data_type(static_cast<int32_t>(toDataType(tensor.type)));
    for (int64_t size : tensor.shape)
      initializer.add_dims(size);
    std::string_view bytes(static_cast<const char *>(tensor.data.get()),
                           tensor.byteSize());
    if (data && bytes.size() >= minExternalBytes)
      TUNE_TRY(data->append(initializer, bytes));
    else
      initializer.set_raw_data(std::string(bytes));
  }
  return {};
}

} // namespace

int64_t toDataType(rt::ElementType type) {
  // In the order of rt::ElementType.
  constexpr TensorProto::DataType types[] = {
      TensorProto::FLOAT, TensorProto::UINT8,   TensorProto::INT8,
      TensorProto::INT16, TensorProto::INT32,   TensorProto::INT64,
      TensorProto::BOOL,  TensorProto::FLOAT16, TensorProto::BFLOAT16,
      TensorProto::DOUBLE};
  return types[static_cast<size_t>(type)];
}

Status writeModel(const OnnxGraph &graph, const std::string &path,
                  const std::string &dataPath, bool external) {
  Result<OutputFile> file = OutputFile::create(path);
  TUNE_TRY(file);
  uint64_t constantBytes = 0;
  for (const Declaration &initializer : graph.initializers)
    constantBytes += initializer.tensor.byteSize();
  std::optional<DataFile> data;
  if (external || constantBytes > maxInternalBytes) {
    if (!file->isInFolder())
      return makeError("cannot write '", path,
                       "': the weights go to a second file beside it, so it "
                       "cannot be a pipe or a device");
    Result<OutputFile> created = OutputFile::create(dataPath);
    TUNE_TRY(created);
    data = {std::move(*created), std::filesystem::path(dataPath).filename()};
  }

  onnx::ModelProto model;
  // The first that allows the opset.
  model.set_ir_version(graph.opset == wideOpset ? 10 : 8);
  model.set_producer_name("tune");
  onnx::OperatorSetIdProto &standard = *model.add_opset_import();
  standard.set_domain("");
  standard.set_version(graph.opset);
  TUNE_TRY(encode(*model.mutable_graph(), graph, data));
  std::string bytes;
  if (model.ByteSizeLong() > INT_MAX || !model.SerializeToString(&bytes))
    return makeError(path, ": the graph passes protobuf's limit of 2 GB");
  TUNE_TRY(file->write(bytes));
  // The model must not appear before the data that it refers to.
  if (data && data->size > 0)
    TUNE_TRY(data->file.commit());
  return file->commit();
}

} // namespace tune::exporter
