//===- InputShapes.h - Sizes for symbolic dimensions ------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_INPUTSHAPES_H
#define TUNE_TARGET_IMPORT_INPUTSHAPES_H

#include "tune/Target/Import/Dims.h"
#include "tune/Target/Import/SampleShapes.h"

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
/// `dims`, `given`, `samples`, its symbol's size in another input, 1 for a
/// first axis. One with no symbol gets "?", and the symbols in `dims` are left
/// on just the dimensions that they size.
Result<std::vector<rt::Shape>>
resolveInputShapes(std::vector<DeclaredInput> &inputs, const ShapeMap &given,
                   const SampleShapes &samples, const DimSizes &dims = {});

/// For each axis of a resolved input: its symbol, or nothing if it was fixed.
std::vector<std::string> nameAxes(const DeclaredInput &input);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_INPUTSHAPES_H
