//===- TuneOps.h - The tune dialect and its ops -----------------*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_TUNEOPS_H
#define TUNE_DIALECT_TUNE_TUNEOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "tune/Dialect/Tune/Size.h"
#include "tune/Runtime/Ops.h"

namespace tune {
/// Converts `array<i64>`, or a list of integers and formulas. These have the
/// value 0 until they are evaluated.
std::optional<rt::Sizes> toRuntimeSizes(mlir::Attribute attribute);
} // namespace tune

/// LayerOpInterface and shape inference, written once for all ops.
namespace tune::detail {
llvm::SmallVector<llvm::StringRef> getAbsorbedNames(mlir::ArrayAttr absorbed);
const OpInfo &getOpInfo(mlir::OperationName name);
llvm::SmallVector<mlir::Value> getLayerOperands(mlir::Operation *op);
Result<rt::Op> readOp(mlir::Operation *op);
rt::Precision getLayerPrecision(mlir::Operation *op);
mlir::LogicalResult verifyLayer(mlir::Operation *op);
mlir::LogicalResult
inferLayerShape(mlir::OperationName name,
                std::optional<mlir::Location> location,
                mlir::ValueRange operands, mlir::DictionaryAttr attributes,
                mlir::Attribute properties,
                llvm::SmallVectorImpl<mlir::ShapedTypeComponents> &shapes);
} // namespace tune::detail

#include "tune/Dialect/Tune/TuneDialect.h.inc"
#include "tune/Dialect/Tune/TuneInterfaces.h.inc"

#define GET_OP_CLASSES
#include "tune/Dialect/Tune/TuneOps.h.inc"

namespace tune {

/// Builds a layer from one value for each operand of its
/// OpInfo; those at the end may be left off. The result's shape is inferred,
/// and its element type is the first operand's unless given. Fails, building
/// nothing, if shapes or attributes break the op's rules.
Result<LayerOpInterface> createLayer(mlir::OpBuilder &builder,
                                     mlir::Location location, const rt::Op &op,
                                     llvm::StringRef name,
                                     llvm::ArrayRef<mlir::Value> operands,
                                     mlir::Type elementType = {});

/// `base`, or else `base` with a number, such that no layer, absorbed tensor or
/// port of the function whose body is `block` has that name.
std::string uniqueLayerName(mlir::Block &block, const llvm::Twine &base);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_TUNEOPS_H
