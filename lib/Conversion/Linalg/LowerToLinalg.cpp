//===- LowerToLinalg.cpp - tune-lower-to-linalg ---------------------------===//

#include "Layer.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Conversion/Passes.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/Unroll.h"
#include "tune/Target/Import/Evaluate.h"

using namespace mlir;

namespace tune {
#define GEN_PASS_DEF_LOWERTOLINALGPASS
#include "tune/Conversion/Passes.h.inc"

namespace {

constexpr StringLiteral storageCast = "quant.scast",
                        signCast = "tensor.bitcast";

/// `type` with signless integers in place of quantized or unsigned ones.
Type storageOf(Type type) {
  Result<rt::Tensor> tensor = toRuntimeTensor(type);
  if (!tensor)
    return type;
  return toTensorType(
      type.getContext(),
      {.type = lowering::signless(tensor->type), .shape = tensor->shape});
}

bool isCast(Operation *op) {
  return op && llvm::is_contained({storageCast, signCast},
                                  op->getName().getStringRef());
}

/// Goes to or from a value's storage. A cast that undoes another cancels it.
Value castTo(OpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (Operation *op = value.getDefiningOp();
      isCast(op) && op->getOperand(0).getType() == type)
    return op->getOperand(0);
  auto isQuantized = [](Type tensor) {
    return isa<quant::QuantizedType>(cast<TensorType>(tensor).getElementType());
  };
  StringRef name = isQuantized(type) || isQuantized(value.getType())
                       ? storageCast
                       : signCast;
  return builder.create(OperationState(value.getLoc(), name, value, type))
      ->getResult(0);
}

/// The layer alone, checked as the runtime would check it.
Result<rt::Graph> readLayer(LayerOpInterface op) {
  rt::Graph graph;
  rt::Layer layer{.name = op.getLayerName().str(),
                  .op = op.getOp(),
                  .precision = op.getLayerPrecision()};
  for (Value value : op.getLayerOperands()) {
    layer.inputs.push_back(rt::noTensor);
    if (!value)
      continue;
    auto constant = value.getDefiningOp<ConstantOp>();
    Result<rt::Tensor> tensor =
        constant ? readConstant(constant) : toRuntimeTensor(value.getType());
    TUNE_TRY(tensor);
    rt::TensorId id = layer.inputs.back() = graph.addTensor(std::move(*tensor));
    if (!constant)
      graph.inputs.push_back({std::to_string(id), id});
  }
  for (Type type : op->getResultTypes())
    layer.outputs.push_back(graph.addTensor(*toRuntimeTensor(type)));
  graph.layers = {layer};
  TUNE_TRY(rt::verify(graph));
  return graph;
}

/// Keeps the lowered ops beside the originals until all are done, since a layer
/// reads the data of its constants.
class Lowering {
public:
  explicit Lowering(MLIRContext *context) : builder(context) {}

  Status add(Operation *op) {
    builder.setInsertionPoint(op);
    lowering::Emitter emitter(builder, op);
    std::vector<lowering::Array> arrays;
    Result<lowering::Array> first = lower(emitter, op, arrays);
    TUNE_TRY(first);
    arrays.insert(arrays.begin(), *first);
    for (auto [result, array] : llvm::zip(op->getResults(), arrays))
      stored[result] = Value::getFromOpaquePointer(array.handle);
    originals.push_back(op);
    return {};
  }

  bool empty() const { return originals.empty(); }

  /// Ops of other dialects keep the types that they had.
  void replaceOriginals() {
    for (Operation *op : llvm::reverse(originals)) {
      builder.setInsertionPoint(op);
      for (Value result : op->getResults())
        if (!result.use_empty())
          result.replaceAllUsesWith(
              castTo(builder, stored[result], result.getType()));
      op->erase();
    }
  }

private:
  Result<lowering::Array> lower(lowering::Emitter &emitter, Operation *op,
                                std::vector<lowering::Array> &further) {
    if (auto constant = dyn_cast<ConstantOp>(op)) {
      Result<rt::Tensor> tensor = readConstant(constant);
      TUNE_TRY(tensor);
      return emitter.constant(*tensor);
    }
    auto source = cast<LayerOpInterface>(op);
    Result<rt::Graph> graph = readLayer(source);
    TUNE_TRY(graph);
    lowering::Layer layer{emitter, *graph, {}, further};
    for (auto [index, value] : llvm::enumerate(source.getLayerOperands())) {
      layer.operands.emplace_back();
      if (!value)
        continue;
      Value storage = stored.lookup(value);
      if (!storage)
        storage = castTo(builder, value, storageOf(value.getType()));
      const rt::Tensor &tensor = layer.operand(index);
      layer.operands.back() = {storage.getAsOpaquePointer(),
                               lowering::signless(tensor.type), tensor.shape};
    }
    return byFamily(layer.layer().op, lowering::lowerProducts,
                    lowering::lowerAxes, lowering::lowerElementwise,
                    lowering::lowerMovement)(layer);
  }

  OpBuilder builder;
  DenseMap<Value, Value> stored;
  std::vector<Operation *> originals;
};

/// What was noted for tuning no longer describes the function.
NamedAttrList dropAnnotations(ArrayRef<NamedAttribute> attributes) {
  NamedAttrList kept;
  for (NamedAttribute attribute : attributes)
    if (!attribute.getName().strref().starts_with("tune.") ||
        attribute.getName() == annotation::portName)
      kept.push_back(attribute);
  return kept;
}

/// A port's attributes once it has its storage type.
DictionaryAttr describePort(Builder &builder, DictionaryAttr old, Type type) {
  NamedAttrList attributes =
      old ? dropAnnotations(old.getValue()) : NamedAttrList();
  Result<rt::Tensor> tensor = toRuntimeTensor(type);
  if (tensor && tensor->quantization.scales.size() == 1 &&
      rt::elementSize(tensor->type) <= 2) {
    StringRef name = tensor->type == rt::ElementType::U8   ? "uint8"
                     : tensor->type == rt::ElementType::I8 ? "int8"
                                                           : "int16";
    const rt::Quantization &steps = tensor->quantization;
    attributes.set(
        annotation::storage,
        builder.getDictionaryAttr(
            {{"type", builder.getStringAttr(name)},
             {"scale", builder.getF32FloatAttr(steps.scale())},
             {"zero_point", builder.getI64IntegerAttr(steps.zeroPoint)}}));
  }
  return builder.getDictionaryAttr(attributes);
}

/// Gives the ports their storage types, so that no cast is left.
void retypePorts(FunctionOpInterface function) {
  Block &body = function.front();
  OpBuilder builder = OpBuilder::atBlockBegin(&body);
  for (auto [index, argument] : llvm::enumerate(body.getArguments())) {
    Type type = argument.getType();
    function.setArgAttrs(
        index, describePort(builder, function.getArgAttrDict(index), type));
    argument.setType(storageOf(type));
    if (Value restored = castTo(builder, argument, type); restored != argument)
      argument.replaceAllUsesExcept(restored, restored.getDefiningOp());
  }
  builder.setInsertionPoint(&body.back());
  for (auto [index, result] : llvm::enumerate(body.back().getOpOperands())) {
    Type type = result.get().getType();
    function.setResultAttrs(
        index, describePort(builder, function.getResultAttrDict(index), type));
    result.set(castTo(builder, result.get(), storageOf(type)));
  }
  function.setType(builder.getFunctionType(body.getArgumentTypes(),
                                           body.back().getOperandTypes()));

  SmallVector<Operation *> casts;
  function.walk([&](Operation *op) {
    if (isCast(op))
      casts.push_back(op);
  });
  for (Operation *op : llvm::reverse(casts)) {
    Operation *inner = op->getOperand(0).getDefiningOp();
    if (isCast(inner) &&
        inner->getOperand(0).getType() == op->getResult(0).getType())
      op->replaceAllUsesWith(inner->getOperands());
    if (op->use_empty())
      op->erase();
  }
}

Status checkNoDoubles(Operation *op) {
  auto isDouble = [](Type type) {
    return cast<TensorType>(type).getElementType().isF64();
  };
  if (auto layer = dyn_cast<LayerOpInterface>(op);
      layer && (llvm::any_of(op->getOperandTypes(), isDouble) ||
                llvm::any_of(op->getResultTypes(), isDouble)))
    return makeError("layer '", layer.getLayerName(),
                     "' computes in f64, which has no lowering to linalg");
  return {};
}

LogicalResult lowerFunction(FunctionOpInterface function, ModuleOp module) {
  Lowering lowering(function.getContext());
  WalkResult walk = function.walk([&](Operation *op) {
    if (!isa<ConstantOp, LayerOpInterface>(op))
      return WalkResult::advance();
    Status status = checkNoDoubles(op);
    if (status)
      status = lowering.add(op);
    if (!status)
      emitError(op->getLoc()) << status.error().message;
    return status ? WalkResult::advance() : WalkResult::interrupt();
  });
  if (walk.wasInterrupted() || lowering.empty())
    return failure(walk.wasInterrupted());
  lowering.replaceOriginals();
  function->setDiscardableAttrs(
      dropAnnotations(function->getDiscardableAttrDictionary().getValue()));
  // Callers would have to change too.
  if (function.getFunctionBody().hasOneBlock() &&
      isa<FunctionType>(function.getFunctionType()) &&
      function.front().back().hasTrait<OpTrait::ReturnLike>() &&
      SymbolTable::symbolKnownUseEmpty(function, module))
    retypePorts(function);
  return success();
}

Attribute encodingOf(Operation *op) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  return type ? type.getEncoding() : nullptr;
}

/// Takes out the layers that only name a branch's condition. Any other of their
/// family is an error.
Status dropConditionReads(FunctionOpInterface function) {
  Status status;
  function->walk([&](LayerOpInterface layer) {
    const rt::Op op = layer.getOp();
    if (op.is(OpKind::ReadSize) && !layer->use_empty()) {
      layer->replaceAllUsesWith(layer->getOperands());
      layer->erase();
    } else if (status && op.is(OpFamily::Dynamic)) {
      status = makeError("layer '", layer.getLayerName().str(), "' is a ",
                         op.name(), ", which has no lowering to linalg");
    }
  });
  function->walk([&](Operation *op) {
    if (status && op->getName().getStringRef() == "tensor.cast" &&
        isa_and_present<FormulasAttr>(encodingOf(op)))
      status = makeError("a branch or loop gives sizes that depend on data, "
                         "which has no lowering to linalg");
  });
  return status;
}

/// Fixes the open axes, and folds the layers that compute tables from their
/// sizes.
void specialize(FunctionOpInterface function) {
  if (findSymbols(function).empty())
    return;
  fixSizes(function);
  importer::FoldingBudget budget;
  function->walk([&](LayerOpInterface layer) {
    Result<rt::Graph> graph = readLayer(layer);
    auto isPlain = [](const rt::Tensor &tensor) {
      return tensor.quantization.empty();
    };
    if (!graph || !graph->inputs.empty() || layer->getNumResults() > 1 ||
        !llvm::all_of(graph->tensors, isPlain))
      return;
    const rt::Layer &own = graph->layers.front();
    const std::vector<importer::Value> values(graph->tensors.begin(),
                                              graph->tensors.end());
    std::vector<const importer::Value *> operands;
    operands.reserve(own.inputs.size());
    for (rt::TensorId id : own.inputs)
      operands.push_back(id == rt::noTensor ? nullptr : &values[id]);
    if (auto result =
            importer::evaluate(own, operands, values[own.outputs[0]], budget)) {
      OpBuilder builder(layer);
      layer->replaceAllUsesWith(
          createConstant(builder, layer.getLoc(), result->toTensor()));
      layer->erase();
    }
  });
  function->walk([](ConstantOp constant) {
    if (constant->use_empty())
      constant.erase();
  });
}

struct LowerToLinalgPass : impl::LowerToLinalgPassBase<LowerToLinalgPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    lowering::Emitter::addDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    WalkResult walk = module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto function = dyn_cast<FunctionOpInterface>(op)) {
        Status status = dropConditionReads(function);
        if (status) {
          specialize(function);
          status = expandForExport(function, "lowering to linalg");
        }
        if (!status)
          emitError(op->getLoc()) << status.error().message;
        return !status || failed(lowerFunction(function, module))
                   ? WalkResult::interrupt()
                   : WalkResult::skip();
      }
      if (!isa<LayerOpInterface, ConstantOp>(op) &&
          op->getName().getDialectNamespace() != "kernel")
        return WalkResult::advance();
      emitError(op->getLoc())
          << "found '" << op->getName()
          << "', expected functions of the tune dialect, as they are before "
             "tune-lower-to-kernels";
      return WalkResult::interrupt();
    });
    if (walk.wasInterrupted())
      signalPassFailure();
    annotation::dropRecords(module);
  }
};

} // namespace
} // namespace tune
