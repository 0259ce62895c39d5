//===- Options.h - What every importer is told ------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_OPTIONS_H
#define TUNE_TARGET_IMPORT_OPTIONS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "tune/Target/Import/Dims.h"
#include "tune/Target/Import/SampleShapes.h"

#include <map>

namespace tune {

/// Where the sizes of symbolic dimensions come from. A first dimension that
/// nothing here settles is 1 if it is a batch; any other is an error.
struct ImportOptions {
  /// Whole shapes by input name, from `--input-shape`.
  std::map<std::string, rt::Shape> inputShapes;
  /// May be empty.
  SampleShapes sampleShapes;
  /// From `--dim`: a function for each combination. These outrank the others.
  Dims dims;
  /// The model, if it is in memory. Its path then serves messages, and to find
  /// external weights.
  std::optional<std::string_view> bytes;
};

/// Adds the values of `--input-shape` and `--dim`.
Status addShapes(ImportOptions &options,
                 llvm::ArrayRef<std::string> inputShapes,
                 llvm::ArrayRef<std::string> dims);

} // namespace tune

#endif // TUNE_TARGET_IMPORT_OPTIONS_H
