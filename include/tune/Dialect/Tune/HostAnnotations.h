//===- HostAnnotations.h - Attributes in another compiler's IR --*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_HOSTANNOTATIONS_H
#define TUNE_DIALECT_TUNE_HOSTANNOTATIONS_H

#include "llvm/ADT/StringRef.h"

namespace tune::annotation {

/// On a function that tune-partition made: its number.
constexpr llvm::StringLiteral subgraph = "tune.subgraph";
/// On a quantized port that tune-lower-to-linalg gave a plain integer type.
constexpr llvm::StringLiteral storage = "tune.storage";

} // namespace tune::annotation

#endif // TUNE_DIALECT_TUNE_HOSTANNOTATIONS_H
