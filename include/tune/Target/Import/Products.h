//===- Products.h - Products of matrices ------------------------*- C++ -*-===//
//
// Operands are f32, and may be constant or empty. Layers get generated names:
// see GraphBuilder::claim.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TARGET_IMPORT_PRODUCTS_H
#define TUNE_TARGET_IMPORT_PRODUCTS_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// `input` itself if it has fewer than two axes.
Result<Value> swapLastAxes(GraphBuilder &builder, const Value &input);

/// (... x M x K) times (... x N x K) gives (... x M x N). Both operands have at
/// least two axes, and leading ones broadcast. A constant matrix on either side
/// becomes a layer's weights.
Result<Value> buildRowProducts(GraphBuilder &builder, const Value &lhs,
                               const Value &rhs);

/// NumPy's matmul: either operand may be a vector.
Result<Value> buildMatMul(GraphBuilder &builder, const Value &lhs,
                          const Value &rhs);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_PRODUCTS_H
