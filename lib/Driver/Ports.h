//===- Ports.h - Inputs and outputs for people and for JSON -----*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_PORTS_H
#define TUNE_LIB_DRIVER_PORTS_H

#include "Format.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Support/Result.h"
#include "llvm/Support/Format.h"

namespace tune::driver {

/// "1x10 u8, scale 0.5, zero point 3". Nine digits give back any f32.
inline std::string describePort(const rt::Tensor &tensor) {
  std::string text =
      concat(rt::formatOpenShape(tensor), " ", toString(tensor.type));
  if (!tensor.quantization.empty())
    llvm::raw_string_ostream(text)
        << ", scale " << llvm::format("%.9g", tensor.quantization.scale())
        << ", zero point " << tensor.quantization.zeroPoint;
  return text;
}

/// "batch = 1, length = 16"
inline std::string describeSymbols(const rt::Symbols &symbols) {
  std::string text;
  for (const auto &[name, size] : symbols)
    text += concat(text.empty() ? "" : ", ", name, " = ", size);
  return text;
}

/// Adds `states`.
inline void printStates(llvm::json::OStream &json,
                        llvm::ArrayRef<rt::State> states) {
  json.attributeArray("states", [&] {
    for (const rt::State &state : states)
      json.object([&] {
        json.attribute("input", jsonText(state.input));
        json.attribute("output", jsonText(state.output));
      });
  });
}

/// Adds `type` and `shape`, and `symbols`, `scale` and `zero_point` if it has
/// them.
inline void printTensor(llvm::json::OStream &json, const rt::Tensor &tensor) {
  json.attribute("type", jsonText(toString(tensor.type)));
  json.attribute("shape", tensor.shape);
  if (!tensor.formulas.empty())
    json.attributeArray("symbols", [&] {
      for (const std::string &formula : tensor.formulas)
        json.value(formula.empty() ? llvm::json::Value(nullptr)
                                   : jsonText(formula));
    });
  if (tensor.quantization.empty())
    return;
  json.attribute("scale", tensor.quantization.scale());
  json.attribute("zero_point", tensor.quantization.zeroPoint);
}

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_PORTS_H
