//===- EntryPoint.cpp - A function as a runtime graph ---------------------===//

#include "tune/Bridge/EntryPoint.h"

#include "tune/Dialect/Tune/ControlFlow.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Bridge/Ranges.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/States.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/OpenSizes.h"
#include "tune/Runtime/State.h"
#include "tune/Tuning/Analysis/Rescaled.h"
#include "tune/Tuning/Evaluation/SampleSet.h"
#include "tune/Tuning/Profiling/Sharing.h"

using namespace mlir;
using namespace tune;

static std::string namePort(DictionaryAttr port, StringRef kind, size_t index) {
  return annotation::portName.get(port).value_or(tune::concat(kind, index));
}

/// Drops the symbols that nothing sets or uses, as when a pass has removed a
/// loop's unused result, and the conditions on those.
static void dropUnusedSymbols(Operation *function, rt::Graph &graph) {
  rt::SymbolSet used, unused;
  for (const rt::Layer &layer : graph.layers)
    used.merge(rt::listSymbols(graph, layer));
  rt::Layer ports{.op = op::End()};
  for (const rt::Port &port :
       llvm::concat<rt::Port>(graph.inputs, graph.outputs))
    ports.inputs.push_back(port.tensor);
  used.merge(rt::listSymbols(graph, ports));
  for (const auto &[symbol, size] : graph.sizes)
    if (!used.contains(symbol))
      unused.insert(symbol);
  if (unused.empty())
    return;
  std::erase_if(graph.sizes, [&](const auto &entry) {
    return unused.contains(entry.first);
  });
  std::erase_if(graph.conditions, [&](const auto &entry) {
    return rt::mentionsAny(entry.first, unused);
  });
  annotation::symbols.set(function, graph.sizes);
  annotation::conditions.set(function, graph.conditions);
}

Result<EntryPoint> EntryPoint::read(Operation *op) {
  auto function = cast<func::FuncOp>(op);
  if (!function.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(function.front().back()))
    return makeError("function '", function.getName(),
                     "' must be one block that ends in a return");
  flattenControlFlow(op);
  EntryPoint entry;
  entry.function = function;
  rt::Graph &graph = entry.graph;
  graph.name = function.getName();
  graph.sizes = findSymbols(op);
  graph.conditions = annotation::conditions.of(op);
  graph.states = getStates(op);

  // Constants are numbered and named by their first use, so that the graph does
  // not depend on where their ops stand.
  DenseMap<Value, rt::TensorId> ids{{Value(), rt::noTensor}};
  auto add = [&](Value value, const std::string &name) -> Status {
    if (ids.contains(value))
      return {};
    auto constant = value.getDefiningOp<ConstantOp>();
    auto sizes = value.getDefiningOp<SizesOp>();
    Result<rt::Tensor> tensor = constant ? readConstant(constant)
                                : sizes  ? readSizes(sizes)
                                         : toRuntimeTensor(value);
    if (!tensor)
      return makeError("tensor '", name, "': ", tensor.error().message);
    tensor->name = name;
    ids[value] = graph.addTensor(std::move(*tensor));
    entry.values.push_back(value);
    return {};
  };

  for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
    std::string name = namePort(function.getArgAttrDict(index), "input", index);
    TUNE_TRY(add(argument, name));
    graph.inputs.push_back({name, ids[argument]});
  }
  DenseSet<StringRef> names;
  for (Operation &member : function.front().without_terminator()) {
    if (isa<ConstantOp, SizesOp>(member))
      continue;
    auto source = dyn_cast<LayerOpInterface>(member);
    if (!source)
      return makeError("'", member.getName().getStringRef(),
                       "' is not an op of the tune dialect");
    if (!names.insert(source.getLayerName()).second)
      return makeError("two layers are named '", source.getLayerName(), "'");
    const OpInfo &info = source.getOpInfo();
    rt::Layer layer{source.getLayerName().str(), source.getOp(),
                    source.getLayerPrecision()};

    for (auto [index, value] : llvm::enumerate(source.getLayerOperands())) {
      TUNE_TRY(add(value,
                   tune::concat(layer.name, ".", info.operandAt(index).name)));
      layer.inputs.push_back(ids[value]);
    }
    for (OpResult result : member.getResults()) {
      TUNE_TRY(
          add(result, tune::concat(layer.resultName(result.getResultNumber()),
                                   member.hasAttr(annotation::rescaled)
                                       ? tuning::rescaledSuffix
                                       : "")));
      layer.outputs.push_back(ids[result]);
    }
    graph.layers.push_back(std::move(layer));
    entry.layers.push_back(&member);
  }
  for (auto [index, value] :
       llvm::enumerate(function.front().back().getOperands())) {
    std::string name =
        namePort(function.getResultAttrDict(index), "output", index);
    TUNE_TRY(add(value, name));
    graph.outputs.push_back({name, ids[value]});
  }

  TUNE_TRY(rt::verify(graph));
  if (!rt::verifyFormulas(graph)) {
    dropUnusedSymbols(op, graph);
    TUNE_TRY(rt::verifyFormulas(graph));
  }
  TUNE_TRY(rt::verifyStates(graph));
  return entry;
}

std::vector<std::vector<std::string>> EntryPoint::getLayerNames() const {
  std::vector<std::vector<std::string>> names;
  for (Operation *op : layers) {
    auto layer = cast<LayerOpInterface>(op);
    names.push_back({layer.getLayerName().str()});
    for (StringRef absorbed : layer.getAbsorbedNames())
      names.back().push_back(absorbed.str());
  }
  return names;
}

bool EntryPoint::isQuantized() const {
  return llvm::any_of(graph.layers, [](const rt::Layer &layer) {
    return layer.precision != rt::Precision::F32;
  });
}

tuning::Entry EntryPoint::getEntry() const {
  tuning::Entry entry{graph};
  for (const rt::Port &port : graph.inputs) {
    annotation::Texts axes = annotation::axes.of(values[port.tensor]);
    const size_t rank = graph.tensors[port.tensor].shape.size();
    entry.axes.push_back(axes.size() == rank ? axes : annotation::Texts(rank));
  }
  for (const PortNotes &notes : getInputNotes(*this))
    if (notes.source.type != rt::ElementType::F32)
      entry.inputFormats[notes.port.name] = notes.source;
  llvm::append_range(entry.dims,
                     llvm::make_first_range(annotation::dims.of(function)));
  for (const auto &[name, value] : annotation::readOptions.of(function))
    (name == "validation" ? entry.readOptions.validation
                          : entry.readOptions.values[name]) = value;
  entry.readOptions.fixedInputs = annotation::fixedInputs.of(function);
  const SourceAttr::Fields source = annotation::source.of(function);
  entry.source = {source.structure, source.weights};
  entry.foundSizes = annotation::foundSizes.of(function);
  tuning::CalibrationNotes notes = getCalibrationNotes(function);
  std::ranges::merge(notes.skipped, notes.offScale,
                     std::back_inserter(entry.leftOut));
  const HoldOutAttr::Fields held = annotation::holdOut.of(function);
  entry.holdOut = {held.setAside, held.searched};
  return entry;
}

std::optional<tuning::Reference> EntryPoint::getReference() const {
  auto noted = annotation::reference.get(function);
  if (!noted)
    return std::nullopt;
  rt::Tensor outputs = *readPayload(noted->outputs.getType(), noted->outputs);
  std::span<const float> floats = outputs.values<float>();
  return tuning::Reference{
      noted->samples, noted->checksum, {floats.begin(), floats.end()}};
}

void EntryPoint::setReference(const tuning::Reference &reference,
                              bool heldOut) {
  function->removeDiscardableAttr(annotation::reference);
  if (reference.outputs.empty())
    return;
  auto type = RankedTensorType::get({std::ssize(reference.outputs)},
                                    Float32Type::get(function->getContext()));
  ElementsAttr outputs = createPayload(
      type, {reinterpret_cast<const char *>(reference.outputs.data()),
             reference.outputs.size() * sizeof(float)});
  annotation::reference.set(
      function, {reference.samples, reference.checksum, outputs, heldOut});
}

LogicalResult tune::report(Operation *op, const Status &status) {
  if (status)
    return success();
  return emitError(op->getLoc()) << status.error().message;
}

LogicalResult
tune::forEachEntryPoint(ModuleOp module,
                        function_ref<Status(EntryPoint &)> action) {
  for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    Result<EntryPoint> entry = EntryPoint::read(function);
    if (failed(report(function, entry ? action(*entry) : entry.error())))
      return failure();
  }
  return success();
}

LogicalResult tune::forEachModel(ModuleOp module,
                                 function_ref<Status(EntryPoints)> action) {
  std::vector<EntryPoint> sized;
  auto collect = [&](EntryPoint &entry) -> Status {
    if (!entry.getFunction()->hasAttr(annotation::dims))
      return action(entry);
    sized.push_back(std::move(entry));
    return {};
  };
  if (failed(forEachEntryPoint(module, collect)))
    return failure();
  return sized.empty() ? success()
                       : report(sized.front().getFunction(), action(sized));
}

LogicalResult
tune::forEachFloatModel(ModuleOp module, StringRef pass,
                        function_ref<Status(EntryPoints)> action) {
  return forEachModel(module, [&](EntryPoints model) -> Status {
    const auto *entry =
        llvm::find_if(model, std::mem_fn(&EntryPoint::isQuantized));
    if (entry == model.end())
      return action(model);
    emitWarning(entry->getFunction()->getLoc())
        << "'" << entry->getGraph().name << "' is already quantized; " << pass
        << " leaves it as it is";
    return {};
  });
}

LogicalResult tune::growToHold(ModuleOp module,
                               ArrayRef<data::Samples> samples) {
  for (const data::Samples &each : samples)
    for (auto function : module.getOps<func::FuncOp>()) {
      const auto next = dyn_cast_or_null<func::FuncOp>(function->getNextNode());
      if (each.empty() || (function->hasAttr(annotation::dims) && next) ||
          findSymbols(function).empty())
        continue;
      Result<EntryPoint> entry = EntryPoint::read(function);
      if (!entry)
        return report(function, entry.error());
      tuning::Entry own = entry->getEntry();
      Result<rt::Symbols> sizes = tuning::SampleSet::findFrame(own, each);
      if (!sizes)
        return report(function, sizes.error());
      annotation::symbols.set(function, *sizes);
      if (!own.foundSizes.empty())
        annotation::foundSizes.set(function, own.foundSizes);
    }
  return success();
}

std::vector<tuning::Entry> tune::getEntries(EntryPoints model) {
  std::vector<tuning::Entry> entries;
  for (const EntryPoint &entry : model)
    entries.push_back(entry.getEntry());
  return entries;
}

tuning::Profile tune::getSummedProfile(EntryPoints model, size_t entry) {
  std::vector<tuning::Profile> profiles;
  for (const EntryPoint &each : model)
    profiles.push_back(each.getProfile());
  return tuning::sumProfiles(getEntries(model), profiles, entry);
}
