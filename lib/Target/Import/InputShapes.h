//===- InputShapes.h - Sizes for symbolic dimensions ------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_IMPORT_INPUTSHAPES_H
#define TUNE_LIB_TARGET_IMPORT_INPUTSHAPES_H

#include "tune/Runtime/Tensor.h"
#include "tune/Support/Result.h"

#include <map>

namespace tune::importer {

using ShapeMap = std::map<std::string, rt::Shape>;

struct Dimension {
  /// 0 if it is not fixed.
  int64_t size = 0;
  std::string symbol;
};

struct DeclaredInput {
  std::string name;
  /// Nothing if even the rank is unknown.
  std::optional<std::vector<Dimension>> dimensions;
};

/// A shape for each input. An open dimension takes its size from the first of:
/// `given`, `samples`, its symbol's size in another input, 1 for a first axis.
Result<std::vector<rt::Shape>>
resolveInputShapes(std::vector<DeclaredInput> inputs, const ShapeMap &given,
                   const ShapeMap &samples);

} // namespace tune::importer

#endif // TUNE_LIB_TARGET_IMPORT_INPUTSHAPES_H
