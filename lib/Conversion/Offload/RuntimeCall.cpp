//===- RuntimeCall.cpp - Calling the subgraph runtime from IR -------------===//
//
// The function keeps its tensors, so the host bufferizes it as it likes. Inside
// are buffers of the identity layout, which makes bufferization copy an input
// that is strided.
//
//===----------------------------------------------------------------------===//

#include "RuntimeCall.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace tune {
namespace {

Type pointerType(Builder &builder) {
  return LLVM::LLVMPointerType::get(builder.getContext());
}

LLVM::LLVMFunctionType callType(Builder &builder) {
  SmallVector<Type> parameters(4, builder.getI32Type());
  parameters.append(4, pointerType(builder));
  return LLVM::LLVMFunctionType::get(builder.getI32Type(), parameters);
}

Value createInteger(ImplicitLocOpBuilder &builder, int64_t value, int width) {
  return arith::ConstantIntOp::create(builder, value, width);
}

/// Puts `values`, of which there is at least one, on the stack.
Value createArray(ImplicitLocOpBuilder &builder, ArrayRef<Value> values) {
  Type pointer = pointerType(builder), type = values.front().getType();
  Value array = LLVM::AllocaOp::create(
      builder, pointer, type, createInteger(builder, values.size(), 32));
  for (auto [index, value] : llvm::enumerate(values)) {
    LLVM::GEPArg offset(static_cast<int32_t>(index));
    Value slot =
        LLVM::GEPOp::create(builder, pointer, type, array, ArrayRef(offset));
    LLVM::StoreOp::create(builder, value, slot);
  }
  return array;
}

/// An array of the buffers' addresses, and one of their numbers of elements.
std::pair<Value, Value> describe(ImplicitLocOpBuilder &builder,
                                 ArrayRef<Value> buffers) {
  SmallVector<Value> addresses, sizes;
  for (Value buffer : buffers) {
    Value address =
        memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer);
    address =
        arith::IndexCastOp::create(builder, builder.getI64Type(), address);
    addresses.push_back(
        LLVM::IntToPtrOp::create(builder, pointerType(builder), address));
    sizes.push_back(createInteger(
        builder, cast<MemRefType>(buffer.getType()).getNumElements(), 64));
  }
  return {createArray(builder, addresses), createArray(builder, sizes)};
}

MemRefType bufferTypeOf(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return MemRefType::get(tensor.getShape(), tensor.getElementType());
}

} // namespace

void addRuntimeCallDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, bufferization::BufferizationDialect,
                  cf::ControlFlowDialect, LLVM::LLVMDialect,
                  memref::MemRefDialect>();
}

void declareRuntimeCall(ModuleOp module) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  LLVM::LLVMFuncOp::create(builder, module.getLoc(), subgraphCallName,
                           callType(builder));
}

void replaceByRuntimeCall(func::FuncOp function, int64_t total, int64_t id) {
  function.eraseBody();
  auto builder = ImplicitLocOpBuilder::atBlockEnd(function.getLoc(),
                                                  function.addEntryBlock());
  SmallVector<Value> inputs, outputs;
  for (Value argument : function.getArguments())
    inputs.push_back(bufferization::ToBufferOp::create(
        builder, bufferTypeOf(argument.getType()), argument,
        /*read_only=*/true));
  for (Type type : function.getResultTypes())
    outputs.push_back(memref::AllocOp::create(builder, bufferTypeOf(type),
                                              builder.getI64IntegerAttr(64)));

  auto [inputData, inputSizes] = describe(builder, inputs);
  auto [outputData, outputSizes] = describe(builder, outputs);
  SmallVector<Value> arguments;
  for (int64_t number : {total, id, std::ssize(inputs), std::ssize(outputs)})
    arguments.push_back(createInteger(builder, number, 32));
  arguments.append({inputData, outputData, inputSizes, outputSizes});
  Value status = LLVM::CallOp::create(builder, callType(builder),
                                      subgraphCallName, arguments)
                     .getResult();
  Value ran = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, status,
                                    createInteger(builder, 0, 32));
  cf::AssertOp::create(builder, ran,
                       "subgraph " + std::to_string(id) + " did not run");

  SmallVector<Value> results;
  for (auto [type, output] : llvm::zip(function.getResultTypes(), outputs))
    results.push_back(bufferization::ToTensorOp::create(
        builder, type, output, /*restrict=*/true, /*writable=*/true));
  func::ReturnOp::create(builder, results);
  // Bufferization cannot see that the call reads the buffers, and inlined into
  // a loop the arrays would pile up on the stack.
  function.setNoInline(true);
}

} // namespace tune
