//===- ShortFloats.h - Casts to 16-bit floats -------------------*- C++ -*-===//
//
// 16-bit floats are held and computed as f32. A cast to one that only feeds
// arithmetic is left out, since it would part layers that fuse and gain
// nothing.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_TARGET_ONNX_SHORTFLOATS_H
#define TUNE_LIB_TARGET_ONNX_SHORTFLOATS_H

#include "tune/Runtime/Tensor.h"

#include <map>

namespace onnx {
class GraphProto;
} // namespace onnx

namespace tune::importer {

/// Of a TensorProto.DataType.
std::optional<rt::ElementType> shortFloatType(int64_t dataType);

/// The results of casts that are cast again, compared, ranked or made whole,
/// with their types. `order` lists the nodes, each after those that it reads.
std::map<std::string, rt::ElementType>
findRoundingCasts(const onnx::GraphProto &graph, std::span<const int> order);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_ONNX_SHORTFLOATS_H
