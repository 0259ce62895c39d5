//===- Options.h - What every importer is told ------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_OPTIONS_H
#define TUNE_TARGET_IMPORT_OPTIONS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "tune/Runtime/Graph.h"
#include "tune/Target/Import/Cut.h"
#include "tune/Target/Import/Dims.h"
#include "tune/Target/Import/SampleShapes.h"

#include <map>

namespace tune {

/// Where the sizes of symbolic dimensions come from. Those that stay open need
/// one too, to be tuned at.
struct ImportOptions {
  /// Whole shapes by input name, from `--input-shape`.
  std::map<std::string, rt::Shape> inputShapes;
  /// The same for axes that stay open, as a recipe or a `.tuned` file has them.
  /// With formulas, only the axes that have one stay open.
  std::map<std::string, rt::Sizes> tunedShapes;
  /// False for a static graph.
  bool keepsAxesOpen = true;
  /// May be empty.
  SampleShapes sampleShapes;
  /// From `--dim`: a function for each combination. These outrank the others.
  Dims dims;
  /// The model, if it is in memory. Its path then serves messages, and to find
  /// external weights.
  std::optional<std::string_view> bytes;
  Cut cut;
  /// From `--state`.
  std::vector<rt::State> states;
};

/// Adds the values of `--input-shape` and `--dim`.
Status addShapes(ImportOptions &options,
                 llvm::ArrayRef<std::string> inputShapes,
                 llvm::ArrayRef<std::string> dims);

/// Adds those of `--output-tensor` and `--input-value`.
Status addCut(ImportOptions &options, llvm::ArrayRef<std::string> outputs,
              llvm::ArrayRef<std::string> values);
/// Adds those of `--state`.
Status addStates(ImportOptions &options, llvm::ArrayRef<std::string> states);

} // namespace tune

#endif // TUNE_TARGET_IMPORT_OPTIONS_H
