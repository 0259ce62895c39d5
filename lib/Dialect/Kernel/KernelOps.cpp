//===- KernelOps.cpp - The kernel dialect and its ops ---------------------===//

#include "tune/Dialect/Kernel/KernelOps.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/States.h"
#include "tune/Runtime/Routines.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tune::kernel;

static ParseResult parseOpKind(OpAsmParser &parser, StringAttr &op) {
  std::string name;
  if (parser.parseKeywordOrString(&name))
    return failure();
  op = parser.getBuilder().getStringAttr(name);
  return success();
}

static void printOpKind(OpAsmPrinter &printer, Operation *, StringAttr op) {
  printer.printKeywordOrString(op);
}

/// `ins(%x : TYPE, none, ...) outs(%y : TYPE, ...)`
static ParseResult
parseBuffers(OpAsmParser &parser,
             SmallVectorImpl<OpAsmParser::UnresolvedOperand> &buffers,
             SmallVectorImpl<Type> &types, DenseBoolArrayAttr &present) {
  SmallVector<bool> flags;
  auto parseBuffer = [&] {
    return failure(parser.parseOperand(buffers.emplace_back()) ||
                   parser.parseColonType(types.emplace_back()));
  };
  auto parseInput = [&]() -> ParseResult {
    flags.push_back(failed(parser.parseOptionalKeyword("none")));
    return flags.back() ? parseBuffer() : success();
  };
  if (parser.parseKeyword("ins") ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseInput) ||
      parser.parseKeyword("outs") ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseBuffer))
    return failure();
  present = parser.getBuilder().getDenseBoolArrayAttr(flags);
  return success();
}

static void printBuffers(OpAsmPrinter &printer, Operation *,
                         OperandRange buffers, TypeRange,
                         DenseBoolArrayAttr present) {
  auto printBuffer = [&](Value buffer) {
    printer << buffer << " : " << buffer.getType();
  };
  size_t next = 0;
  printer << "ins(";
  llvm::interleaveComma(present.asArrayRef(), printer, [&](bool isPresent) {
    if (isPresent)
      printBuffer(buffers[next++]);
    else
      printer << "none";
  });
  printer << ") outs(";
  llvm::interleaveComma(buffers.drop_front(next), printer, printBuffer);
  printer << ')';
}

#include "tune/Dialect/Kernel/KernelDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tune/Dialect/Kernel/KernelAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "tune/Dialect/Kernel/KernelTypes.cpp.inc"

#define GET_OP_CLASSES
#include "tune/Dialect/Kernel/KernelOps.cpp.inc"

namespace tune::kernel {

void KernelDialect::initialize() {
  addAttributes<PlaceAttr>();
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "tune/Dialect/Kernel/KernelOps.cpp.inc"
      >();
}

Type BufferType::parse(AsmParser &parser) {
  SMLoc location = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  Type element;
  Attribute formulas;
  if (parser.parseLess() || parser.parseDimensionList(shape) ||
      parser.parseType(element) ||
      (succeeded(parser.parseOptionalComma()) &&
       parser.parseAttribute(formulas)) ||
      parser.parseGreater())
    return {};
  auto tensor = parser.getChecked<RankedTensorType>(
      location, ArrayRef<int64_t>(shape), element, formulas);
  if (!tensor)
    return {};
  return parser.getChecked<BufferType>(location, parser.getContext(), tensor);
}

void BufferType::print(AsmPrinter &printer) const {
  printer << '<';
  for (int64_t size : getTensorType().getShape())
    printer << (ShapedType::isDynamic(size) ? "?" : std::to_string(size))
            << 'x';
  printer << getTensorType().getElementType();
  if (Attribute formulas = getTensorType().getEncoding())
    printer << ", " << formulas;
  printer << '>';
}

LogicalResult BufferType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 RankedTensorType tensorType) {
  // The entry point has the sizes of an open shape, so its verifier checks
  // that.
  if (tensorType.getEncoding())
    return success();
  if (Result<rt::Tensor> tensor = toRuntimeTensor(tensorType); !tensor)
    return emitError() << tensor.error().message;
  return success();
}

LogicalResult PlaceAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                StringAttr owner, uint64_t offset,
                                uint64_t pixelStride) {
  if (!owner && (offset % 64 != 0 || pixelStride != 0))
    return emitError() << "a place in the arena must be at a multiple of 64 "
                          "bytes, with no pixel_stride";
  return success();
}

static Result<rt::Tensor> readBuffer(Value buffer) {
  return toRuntimeTensor(cast<BufferType>(buffer.getType()).getTensorType(),
                         findSymbols(buffer.getParentBlock()->getParentOp()));
}

rt::Tensor tensorOf(Value buffer) { return *readBuffer(buffer); }

LogicalResult EntryOp::verify() {
  for (Operation &op : *getBody())
    for (Value result : op.getResults())
      if (isa<BufferType>(result.getType()))
        if (Result<rt::Tensor> tensor = readBuffer(result); !tensor)
          return op.emitOpError() << tensor.error().message;
  return success();
}

static LogicalResult verifyPlaces(EntryOp entry) {
  // The bytes of the largest buffer of each name, and of the arena for none.
  DenseMap<StringAttr, uint64_t> sizes = {
      {{}, entry.getArenaBytes().value_or(0)}};
  for (Operation &op : *entry.getBody())
    if (isa<InputOp, ConstantOp, BufferOp>(op)) {
      uint64_t &size = sizes[op.getAttrOfType<StringAttr>("name")];
      size = std::max<uint64_t>(size, tensorOf(op.getResult(0)).byteSize());
    }
  for (BufferOp buffer : entry.getOps<BufferOp>()) {
    if (PlaceAttr place = buffer.getPlaceAttr()) {
      uint64_t room = sizes.lookup(place.getOwner());
      room -= std::min(room, place.getOffset());
      if (size_t bytes = tensorOf(buffer).byteSize(); bytes > room)
        return buffer.emitOpError()
               << "has " << bytes << " bytes, but its place has " << room;
    }
  }
  return success();
}

/// Whether all layers have the same first input, and none reads another's
/// result.
static bool holdsSiblings(CallOp call) {
  DenseSet<Value> firstInputs, results;
  for (LayerOp layer : call.getOps<LayerOp>()) {
    if (layer.getInputs().empty() ||
        llvm::any_of(layer.getInputs(),
                     [&](Value input) { return results.contains(input); }))
      return false;
    firstInputs.insert(layer.getInputs().front());
    results.insert_range(layer.getOutputs());
  }
  return firstInputs.size() == 1;
}

static LogicalResult verifyDataflow(CallOp call, DenseSet<Value> &written) {
  const bool isChain = !holdsSiblings(call);
  for (LayerOp layer : call.getOps<LayerOp>()) {
    for (Value input : layer.getInputs())
      if (!written.contains(input))
        return layer.emitOpError("reads a buffer before it is written");
    for (Value output : layer.getOutputs()) {
      if (!output.getDefiningOp<BufferOp>())
        return layer.emitOpError("writes an input or a constant");
      if (!written.insert(output).second)
        return layer.emitOpError("writes a buffer a second time");
    }

    Value output = layer.getOutputs().front();
    Operation *next = layer->getNextNode();
    if (isChain && next &&
        (!llvm::is_contained(cast<LayerOp>(next).getInputs(), output) ||
         llvm::any_of(output.getUsers(), [&](Operation *user) {
           return user != layer && user != next;
         })))
      return layer.emitOpError("is inside a call, so the next layer alone "
                               "must read its result");
  }
  return success();
}

LogicalResult EntryOp::verifyRegions() {
  if (getThreads() < 1 || getThreads() > rt::maxThreads)
    return emitOpError() << "has " << getThreadsAttr().getInt()
                         << " threads, expected 1 to " << rt::maxThreads;
  DenseSet<Value> written;
  DenseSet<StringRef> inputNames;
  DenseSet<StringRef> outputNames;
  for (Operation &op : *getBody()) {
    if (op.getDialect() != (*this)->getDialect() || isa<EntryOp>(op))
      return op.emitOpError("cannot be inside a kernel.entry");
    if (isa<InputOp, ConstantOp>(op))
      written.insert(op.getResult(0));
    if (auto call = dyn_cast<CallOp>(op))
      if (failed(verifyDataflow(call, written)))
        return failure();
    if (auto input = dyn_cast<InputOp>(op))
      if (!inputNames.insert(input.getName()).second)
        return op.emitOpError() << "repeats '" << input.getName() << "'";
    if (auto output = dyn_cast<OutputOp>(op)) {
      if (!outputNames.insert(output.getName()).second)
        return op.emitOpError() << "repeats '" << output.getName() << "'";
      if (!written.contains(output.getBuffer()))
        return op.emitOpError("reads a buffer before it is written");
    }
  }
  return verifyPlaces(*this);
}

static rt::Call toRuntimeCall(CallOp op) {
  rt::Call call{{op.getRoutine().str(), {}},
                static_cast<uint32_t>(op.getBody()->getOperations().size())};
  for (NamedAttribute named : NamedAttrList(op.getParametersAttr()))
    call.routine.parameters[named.getName().str()] =
        cast<IntegerAttr>(named.getValue()).getInt();
  return call;
}

rt::Graph EntryOp::toRuntimeGraph(DenseMap<Value, rt::TensorId> &ids) {
  rt::Graph graph = {.name = getSymName().str(),
                     .tunedFor = getTunedFor().str(),
                     .sizes = findSymbols(*this),
                     .conditions = annotation::conditions.of(getOperation()),
                     .states = getStates(getOperation())};
  auto idOf = [&](Value buffer) {
    if (!ids.contains(buffer)) {
      auto constant = buffer.getDefiningOp<ConstantOp>();
      rt::Tensor tensor = constant
                              ? *readPayload(constant.getType().getTensorType(),
                                             constant.getValue())
                              : tensorOf(buffer);
      if (constant)
        tensor.elements = unpack<rt::Formulas>(constant.getElementsAttr());
      tensor.name =
          buffer.getDefiningOp()->getAttrOfType<StringAttr>("name").str();
      ids[buffer] = graph.addTensor(std::move(tensor));
    }
    return ids[buffer];
  };
  for (InputOp input : getOps<InputOp>())
    graph.inputs.push_back({input.getName().str(), idOf(input)});
  for (CallOp call : getOps<CallOp>()) {
    graph.calls.push_back(toRuntimeCall(call));
    for (LayerOp layer : call.getOps<LayerOp>())
      graph.layers.push_back(*layer.toRuntimeLayer(idOf));
  }
  for (OutputOp output : getOps<OutputOp>())
    graph.outputs.push_back({output.getName().str(), idOf(output.getBuffer())});
  return graph;
}

LogicalResult ConstantOp::verify() {
  if (Status status = verifyPayload(getType().getTensorType(), getValue());
      !status)
    return emitOpError() << status.error().message;
  return success();
}

LogicalResult CallOp::verify() {
  if (DictionaryAttr parameters = getParametersAttr())
    for (NamedAttribute named : parameters)
      if (auto value = dyn_cast<IntegerAttr>(named.getValue());
          !value || !value.getType().isSignlessInteger(64))
        return emitOpError() << "parameter " << named.getName() << " is "
                             << named.getValue() << ", expected an i64";
  size_t count = getBody()->getOperations().size();
  if (count < 1 || count > rt::maxLayersPerCall ||
      !llvm::all_of(*getBody(), llvm::IsaPred<LayerOp>))
    return emitOpError() << "must hold 1 to " << rt::maxLayersPerCall
                         << " layers and nothing else";
  if (Status status = rt::verify(toRuntimeCall(*this)); !status)
    return emitOpError() << status.error().message;
  return success();
}

LogicalResult CallOp::canonicalize(CallOp call, PatternRewriter &rewriter) {
  if (!llvm::all_of(cast<LayerOp>(call.getBody()->back()).getOutputs(),
                    [](Value output) { return output.hasOneUse(); }))
    return failure();
  rewriter.eraseOp(call);
  return success();
}

rt::Precision LayerOp::getPrecision() {
  const rt::Precision named =
      *rt::precisionOfRoutine(getParentOp().getRoutine());
  // See rt::precisionInCall(), which lowering and the loader check.
  const bool isFloat = rt::infoOf(named).scalesRows() &&
                       rt::infoOf(named).blockBits == 0 &&
                       !llvm::hasSingleElement(*getParentOp().getBody()) &&
                       llvm::all_of(getInputs(), [](Value input) {
                         return tensorOf(input).quantization.empty();
                       });
  return isFloat ? rt::Precision::F32 : named;
}

Result<rt::Layer>
LayerOp::toRuntimeLayer(function_ref<rt::TensorId(Value)> idOf) {
  rt::Layer layer;
  layer.name = getName();
  Result<rt::Op> op = toRuntimeOp(
      getOpAttr(), getOpAttributesAttr() ? getOpAttributesAttr().getValue()
                                         : ArrayRef<NamedAttribute>());
  TUNE_TRY(op);
  TUNE_TRY(evaluate(*op, findSymbols(*this)));
  layer.op = std::move(*op);
  layer.precision = getPrecision();
  size_t next = 0;
  for (bool isPresent : getPresent())
    layer.inputs.push_back(isPresent ? idOf(getInputs()[next++])
                                     : rt::noTensor);
  for (Value output : getOutputs())
    layer.outputs.push_back(idOf(output));
  return layer;
}

void LayerOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &buffer : getBuffersMutable())
    if (buffer.getOperandNumber() < getInputs().size())
      effects.emplace_back(MemoryEffects::Read::get(), &buffer);
    else
      effects.emplace_back(MemoryEffects::Write::get(), &buffer);
}

LogicalResult LayerOp::verify() {
  auto fail = [&] { return emitOpError() << "'" << getName() << "': "; };
  if (getOutputs().empty())
    return fail() << "'present' does not match the operands";

  rt::Graph graph;
  SmallVector<Value> buffers;
  Result<rt::Layer> layer = toRuntimeLayer([&](Value buffer) {
    buffers.push_back(buffer);
    return graph.addTensor(tensorOf(buffer));
  });
  if (Status status = layer ? rt::verifyLayer(graph, *layer) : layer.error();
      !status)
    return fail() << status.error().message;
  for (auto [id, operand] : llvm::zip(layer->inputs, layer->op.info().operands))
    if (id != rt::noTensor &&
        (operand.role == OperandRole::Weights ||
         operand.role == OperandRole::Bias) &&
        !buffers[id].getDefiningOp<ConstantOp>())
      return fail() << "operand '" << StringRef(operand.name)
                    << "' is not a constant";
  return success();
}

} // namespace tune::kernel
