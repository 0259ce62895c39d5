//===- Census.cpp - Counting what a file holds before parsing it ----------===//

#include "Census.h"

#include "onnx/onnx_pb.h"
#include "tune/Support/Limits.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

namespace tune::importer {

using google::protobuf::Descriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

Status Census::add(std::string_view bytes, const Descriptor &type) {
  return visit(bytes, type, 0, 0);
}

Status Census::check() const {
  if (nodes > limits::maxOps)
    return makeError("the model has more than ", limits::maxOps, " nodes");
  if (fields > limits::maxOnnxFields)
    return makeError("the model has more than ", limits::maxOnnxFields,
                     " names, attributes and other fields");
  return {};
}

Status Census::visit(std::string_view bytes, const Descriptor &type,
                     int messageDepth, int graphDepth) {
  static const Descriptor *const node = onnx::NodeProto::descriptor();
  static const Descriptor *const graph = onnx::GraphProto::descriptor();
  nodes += &type == node;
  if (&type == graph && graphDepth++ > limits::maxSubgraphDepth)
    return makeError("subgraphs nest more than ", limits::maxSubgraphDepth,
                     " deep");
  if (messageDepth > CodedInputStream::GetDefaultRecursionLimit())
    return {};

  CodedInputStream input(reinterpret_cast<const uint8_t *>(bytes.data()),
                         static_cast<int>(bytes.size()));
  while (uint32_t tag = input.ReadTag()) {
    const auto *field =
        type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    bool isNumber = WireFormatLite::GetTagWireType(tag) !=
                    WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    // A list of numbers need not be packed, and costs little either way.
    fields += !isNumber || !field;
    TUNE_TRY(check());
    if (isNumber) {
      if (!WireFormatLite::SkipField(&input, tag))
        break;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size) || !input.Skip(size))
      break;
    if (field && field->message_type())
      TUNE_TRY(visit(bytes.substr(input.CurrentPosition() - size, size),
                     *field->message_type(), messageDepth + 1, graphDepth));
  }
  return check();
}

} // namespace tune::importer
