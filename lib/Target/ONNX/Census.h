//===- Census.h - Counting what a file holds before parsing it --*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_ONNX_CENSUS_H
#define TUNE_LIB_TARGET_ONNX_CENSUS_H

#include "tune/Support/Result.h"

#include <cstdint>

namespace google::protobuf {
class Descriptor;
} // namespace google::protobuf

namespace tune::importer {

/// Checks a model against the limits on nodes, fields and nesting, in constant
/// memory. Protobuf would first build every message.
class Census {
public:
  /// Adds a serialized message. Damage is left for the parser to report.
  Status add(std::string_view bytes, const google::protobuf::Descriptor &type);

private:
  Status visit(std::string_view bytes, const google::protobuf::Descriptor &type,
               int messageDepth, int graphDepth);
  Status check() const;

  int64_t nodes = 0, fields = 0;
};

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_CENSUS_H
