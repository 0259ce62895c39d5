//===- Annotations.h - What passes leave in the IR --------------*- C++ -*-===//
//
// The dialect verifies these discardable attributes, so code that reads them
// may cast. docs/passes.md gives their forms.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DIALECT_TUNE_ANNOTATIONS_H
#define TUNE_DIALECT_TUNE_ANNOTATIONS_H

#include "llvm/ADT/StringRef.h"

namespace tune::annotation {

// On the layer or the argument that defines a tensor.
constexpr llvm::StringLiteral range = "tune.range";
constexpr llvm::StringLiteral wideRange = "tune.wide_range";
constexpr llvm::StringLiteral qparams = "tune.qparams";
constexpr llvm::StringLiteral wideQParams = "tune.wide_qparams";
constexpr llvm::StringLiteral quantizeTimings = "tune.quantize_timings";
constexpr llvm::StringLiteral dequantizeTimings = "tune.dequantize_timings";
constexpr llvm::StringLiteral requantizeTimings = "tune.requantize_timings";

// On an argument or a result.
constexpr llvm::StringLiteral sourcePort = "tune.source_port";
constexpr llvm::StringLiteral portType = "tune.port_type";

// On an argument.
constexpr llvm::StringLiteral axes = "tune.axes";

// On a layer.
constexpr llvm::StringLiteral timings = "tune.timings";
constexpr llvm::StringLiteral pin = "tune.pin";
constexpr llvm::StringLiteral sensitivity = "tune.sensitivity";
constexpr llvm::StringLiteral precision = "tune.precision";
constexpr llvm::StringLiteral granularity = "tune.granularity";
constexpr llvm::StringLiteral floatReason = "tune.float_reason";
constexpr llvm::StringLiteral call = "tune.call";
constexpr llvm::StringLiteral rescaled = "tune.rescaled";

// On an entry point.
constexpr llvm::StringLiteral dims = "tune.dims";
constexpr llvm::StringLiteral weightBits = "tune.weight_bits";
constexpr llvm::StringLiteral fixedInputs = "tune.fixed_inputs";
constexpr llvm::StringLiteral readOptions = "tune.read_options";
constexpr llvm::StringLiteral calibration = "tune.calibration";
constexpr llvm::StringLiteral reference = "tune.reference";
constexpr llvm::StringLiteral holdOut = "tune.hold_out";
constexpr llvm::StringLiteral budget = "tune.budget";
constexpr llvm::StringLiteral search = "tune.search";
constexpr llvm::StringLiteral target = "tune.target";
constexpr llvm::StringLiteral recovery = "tune.recovery";
constexpr llvm::StringLiteral verification = "tune.verification";

} // namespace tune::annotation

#endif // TUNE_DIALECT_TUNE_ANNOTATIONS_H
