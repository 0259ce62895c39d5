//===- Reader.h - TOSA ops as runtime graphs --------------------*- C++ -*-===//

#ifndef TUNE_CONVERSION_TOSA_READER_H
#define TUNE_CONVERSION_TOSA_READER_H

#include "tune/Target/Import/GraphBuilder.h"

#include "mlir/IR/Value.h"

namespace tune::tosa_import {

bool isTosa(mlir::Operation *op);

/// The layers that one op stands for. The graph has one output.
struct Fragment {
  importer::ImportedGraph imported;
  /// The op's operand for each input of the graph.
  std::vector<mlir::Value> inputs;
};

/// Reads the ops of a function in order, and changes none.
class Reader {
public:
  /// The value of a constant of any dialect, or of an op that was read and had
  /// only such operands. Else null.
  const importer::Value *findConstant(mlir::Value value);

  /// `op` is a TOSA op other than a constant, and one layer takes `name`. The
  /// fragment is empty if findConstant() now knows the result.
  Result<Fragment> read(mlir::Operation *op, const std::string &name);

private:
  Result<Fragment> readChecked(mlir::Operation *op, const std::string &name);

  std::map<const void *, importer::Value> constants;
};

} // namespace tune::tosa_import

#endif // TUNE_CONVERSION_TOSA_READER_H
