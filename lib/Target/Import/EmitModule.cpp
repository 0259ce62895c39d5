//===- EmitModule.cpp - An imported graph as IR ---------------------------===//

#include "tune/Target/Import/EmitModule.h"

#include "tune/Dialect/Tune/ControlFlow.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Dialect/Tune/Annotations.h"
#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/Source.h"
#include "tune/Dialect/Tune/States.h"
#include "tune/Runtime/State.h"
#include "tune/Target/Import/States.h"

using namespace mlir;
using namespace tune;

/// The source's parameters, or else its ranges, count as calibration.
static void emitSources(func::FuncOp function, ArrayRef<Value> values,
                        const importer::ImportedGraph &imported) {
  StringRef method;
  for (const auto &[id, source] : imported.sources) {
    if (!values[id])
      continue;
    setSource(values[id], source);
    if (!source.parameters.empty())
      method = annotation::sourceMethod;
    else if (source.range && method.empty())
      method = annotation::recordedMethod;
  }
  if (!method.empty())
    annotation::calibration.set(function, {method.str()});
}

static Attribute encodePort(Builder &builder,
                            const importer::SourcePort &port) {
  using enum rt::ElementType;
  PortAttr::Fields fields{port.type == F16    ? "float16"
                          : port.type == BF16 ? "bfloat16"
                          : port.type == U8   ? "uint8"
                          : port.type == I8   ? "int8"
                                              : "int16"};
  if (!port.quantization.empty())
    fields = {fields.type, port.quantization.scale(),
              port.quantization.zeroPoint};
  return pack(builder.getContext(), fields);
}

static void emitFunction(OpBuilder &builder, importer::ImportedGraph imported) {
  rt::Graph &graph = imported.graph;
  Location location = builder.getUnknownLoc();
  auto typesOf = [&](ArrayRef<rt::Port> ports) {
    return llvm::map_to_vector(ports, [&](const rt::Port &port) -> Type {
      return toTensorType(builder.getContext(), graph.tensors[port.tensor]);
    });
  };
  auto function = func::FuncOp::create(
      builder, location, "main",
      builder.getFunctionType(typesOf(graph.inputs), typesOf(graph.outputs)));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  if (!graph.sizes.empty())
    annotation::symbols.set(function, graph.sizes);
  if (!graph.conditions.empty())
    annotation::conditions.set(function, graph.conditions);
  setStates(function, graph.states);
  if (!imported.fixedAxes.empty())
    annotation::fixedAxes.set(function, imported.fixedAxes);

  std::vector<Value> values(graph.tensors.size());
  for (auto [index, port] : llvm::enumerate(graph.inputs)) {
    annotation::portName.set(function.getArgument(index), port.name);
    if (imported.sourceInputs.contains(port.name))
      function.setArgAttr(
          index, annotation::sourcePort,
          encodePort(builder, imported.sourceInputs[port.name]));
    values[port.tensor] = function.getArgument(index);
  }
  for (auto [index, axes] : llvm::enumerate(imported.inputAxes))
    if (llvm::count(axes, "") != std::ssize(axes))
      annotation::axes.set(function.getArgument(index), axes);
  if (!imported.fixedInputs.empty())
    annotation::fixedInputs.set(function, imported.fixedInputs);
  annotation::source.set(function,
                         {imported.source.structure, imported.source.weights});
  auto valueOf = [&](rt::TensorId id) {
    if (id == rt::noTensor)
      return Value();
    if (const rt::Tensor &sizes = graph.tensors[id];
        !values[id] && !sizes.elements.empty())
      values[id] = SizesOp::create(
          builder, location, toTensorType(builder.getContext(), sizes),
          toSizesAttribute(builder.getContext(),
                           SizeList(sizes.values<int64_t>(), sizes.elements)));
    if (!values[id]) {
      values[id] = createConstant(builder, location, graph.tensors[id]);
      graph.tensors[id].data.reset();
    }
    return values[id];
  };

  for (const rt::Layer &layer : graph.layers) {
    Result<LayerOpInterface> op =
        createLayer(builder, location, layer.op, layer.name,
                    llvm::map_to_vector(layer.inputs, valueOf));
    assert(op && "the graph builder checks each layer");
    if (imported.generatedNames.contains(layer.name))
      markNameGenerated(*op);
    values[layer.outputs[0]] = (*op)->getResult(0);
  }

  emitSources(function, values, imported);

  SmallVector<Value> results;
  for (auto [index, port] : llvm::enumerate(graph.outputs)) {
    function.setResultAttr(index, annotation::portName,
                           builder.getStringAttr(port.name));
    if (imported.sourceOutputs.contains(port.name))
      function.setResultAttr(
          index, annotation::sourcePort,
          encodePort(builder, imported.sourceOutputs[port.name]));
    results.push_back(valueOf(port.tensor));
  }
  func::ReturnOp::create(builder, location, results);

  // Such as the integers between a QuantizeLinear and its DequantizeLinear.
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
  structureControlFlow(function);
}

OwningOpRef<ModuleOp> importer::emitModule(MLIRContext *context,
                                           Result<ImportedGraph> imported) {
  context->loadDialect<func::FuncDialect, TuneDialect>();
  OpBuilder builder(context);
  if (!imported) {
    emitError(builder.getUnknownLoc()) << imported.error().message;
    return nullptr;
  }
  for (const std::string &warning : imported->warnings)
    emitWarning(builder.getUnknownLoc()) << warning;
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder.getUnknownLoc());
  builder.setInsertionPointToEnd(module->getBody());
  emitFunction(builder, std::move(*imported));
  return module;
}

/// The names of the inputs suggest a decoder, and the graph has the last word.
static Result<importer::ImportedGraph>
readWithStates(const std::string &path, importer::ShapeRequest &request,
               const ImportOptions &options,
               const importer::ModelImport &import) {
  auto read = [&]() -> Result<importer::ImportedGraph> {
    TUNE_ASSIGN(imported,
                readWithOpenAxes(path, request, options.keepsAxesOpen, import));
    if (Status status = addStates(imported, options.states); !status) {
      request.findings.isDecoder = false;
      return makeError(path, ": ", status.error().message);
    }
    return std::move(imported);
  };
  request.decoderStates = options.keepsAxesOpen ? &options.states : nullptr;
  if (auto imported = read(); !request.findings.isDecoder ||
                              (imported && rt::findLogits(imported->graph)))
    return imported;
  request.decoderStates = nullptr;
  return read();
}

OwningOpRef<ModuleOp> importer::emitEntries(MLIRContext *context,
                                            const std::string &path,
                                            const ImportOptions &options,
                                            const ModelImport &import) {
  Dims dims = options.dims;
  auto read = [&](const DimSizes &sizes) {
    ShapeRequest request{options.inputShapes, options.tunedShapes,
                         options.sampleShapes, sizes};
    Result<ImportedGraph> imported =
        readWithStates(path, request, options, import);
    for (const auto &[name, size] : request.findings.sampled)
      if (imported && options.keepsAxesOpen &&
          !imported->fixedAxes.contains(name) && size > dims[name].back())
        dims[name].push_back(size);
    return imported;
  };
  if (dims.empty())
    return emitModule(context, read({}));
  Builder builder(context);
  OwningOpRef<ModuleOp> all = ModuleOp::create(builder.getUnknownLoc());
  // The first import may add sizes, which leaves it the first.
  for (size_t index = 0; index < combine(dims).size(); ++index) {
    const DimSizes sizes = combine(dims)[index];
    std::string name = "main";
    std::string place = "with";
    NamedAttrList fields;
    for (const auto &[symbol, size] : sizes) {
      name += tune::concat("_", symbol, "_", size);
      place += tune::concat(" ", symbol, "=", size);
      fields.set(symbol, builder.getI64IntegerAttr(size));
    }
    Result<ImportedGraph> imported = read(sizes);
    if (!imported)
      imported = makeError(imported.error().message, " (", place, ")");
    OwningOpRef<ModuleOp> one = emitModule(context, std::move(imported));
    if (!one)
      return nullptr;
    auto function = cast<func::FuncOp>(one->getBody()->front());
    function.setName(name);
    function->setAttr(annotation::dims, fields.getDictionary(context));
    function->moveBefore(all->getBody(), all->getBody()->end());
  }
  return all;
}
