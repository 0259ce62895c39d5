//===- Ports.h - Inputs and outputs for people and for JSON -----*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_PORTS_H
#define TUNE_LIB_DRIVER_PORTS_H

#include "Format.h"
#include "tune/Runtime/Tensor.h"
#include "tune/Support/Result.h"
#include "llvm/Support/Format.h"

namespace tune::driver {

/// "1x10 u8, scale 0.5, zero point 3". Nine digits give back any f32.
inline std::string describePort(const rt::Tensor &tensor) {
  std::string text =
      concat(rt::formatShape(tensor.shape), " ", toString(tensor.type));
  if (!tensor.quantization.empty())
    llvm::raw_string_ostream(text)
        << ", scale " << llvm::format("%.9g", tensor.quantization.scale())
        << ", zero point " << tensor.quantization.zeroPoint;
  return text;
}

/// Adds `type` and `shape`, and `scale` and `zero_point` if it has them.
inline void printTensor(llvm::json::OStream &json, const rt::Tensor &tensor) {
  json.attribute("type", jsonText(toString(tensor.type)));
  json.attribute("shape", tensor.shape);
  if (tensor.quantization.empty())
    return;
  json.attribute("scale", tensor.quantization.scale());
  json.attribute("zero_point", tensor.quantization.zeroPoint);
}

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_PORTS_H
