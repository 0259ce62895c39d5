//===- RuntimeBridge.h - IR as runtime data, and back -----------*- C++ -*-===//

#ifndef TUNE_DIALECT_TUNE_RUNTIMEBRIDGE_H
#define TUNE_DIALECT_TUNE_RUNTIMEBRIDGE_H

#include "tune/Dialect/Tune/TuneOps.h"

namespace tune {

/// The element type, shape and quantization; no name and no data. Scales must
/// be f32 values, and scales for each channel lie along the first axis.
/// An open shape is at the sizes of `symbols`.
Result<rt::Tensor> toRuntimeTensor(mlir::Type type,
                                   const rt::Symbols &symbols = {});
/// The same for a value's type, at the sizes of its function.
Result<rt::Tensor> toRuntimeTensor(mlir::Value value);

/// The `tune.symbols` of the function that `op` is or lies in.
rt::Symbols findSymbols(mlir::Operation *op);
/// Gives the op's formulas their values.
Status evaluate(rt::Op &op, const rt::Symbols &symbols);
/// The shape of a type that is valid at some sizes, with 0 for open ones.
rt::Sizes readShape(mlir::RankedTensorType type);
mlir::RankedTensorType makeTensorType(const rt::Sizes &shape,
                                      mlir::Type element);
mlir::Attribute toSizesAttribute(mlir::MLIRContext *context,
                                 const rt::Sizes &sizes);

/// Leaves a function at the sizes of its symbols, with static types.
void fixSizes(mlir::Operation *function);
mlir::RankedTensorType toTensorType(mlir::MLIRContext *context,
                                    const rt::Tensor &tensor);

/// Converts sizes, `array<f32>` and strings.
std::optional<rt::Attribute> toRuntimeAttribute(mlir::Attribute attribute);
/// The op of this name, with these attributes.
Result<rt::Op> toRuntimeOp(llvm::StringRef name,
                           llvm::ArrayRef<mlir::NamedAttribute> attributes);
mlir::NamedAttrList toAttributes(mlir::MLIRContext *context, const rt::Op &op);

/// Checks that a payload is dense, or a resource of the size of its type.
Status verifyPayload(mlir::ElementsAttr payload);
/// Also checks that it has the storage type of a constant of `type`.
Status verifyPayload(mlir::ShapedType type, mlir::ElementsAttr payload);

/// The constant's type and elements. The data is borrowed from the context,
/// except that a splat is expanded.
Result<rt::Tensor> readConstant(ConstantOp constant);
/// The same for a constant of sizes.
Result<rt::Tensor> readSizes(SizesOp sizes);
/// The same for a payload that stands for a tensor of `type`.
Result<rt::Tensor> readPayload(mlir::Type type, mlir::ElementsAttr payload);

/// Copies `bytes` into a payload for a constant of `type`. Large ones become
/// resources named after their content, so equal data is stored once.
mlir::ElementsAttr createPayload(mlir::RankedTensorType type,
                                 llvm::ArrayRef<char> bytes);

ConstantOp createConstant(mlir::OpBuilder &builder, mlir::Location location,
                          mlir::RankedTensorType type,
                          llvm::ArrayRef<char> bytes);
/// `tensor` must have data.
ConstantOp createConstant(mlir::OpBuilder &builder, mlir::Location location,
                          const rt::Tensor &tensor);
ConstantOp createFloatConstant(mlir::OpBuilder &builder,
                               mlir::Location location,
                               llvm::ArrayRef<int64_t> shape,
                               llvm::ArrayRef<float> values);

} // namespace tune

#endif // TUNE_DIALECT_TUNE_RUNTIMEBRIDGE_H
