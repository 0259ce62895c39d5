//===- PortConverter.cpp - Ports take their final types -------------------===//

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Runtime/ShortFloat.h"

using namespace mlir;

namespace tune {
namespace {

using rt::ElementType;
using tuning::PortFormat;

PortFormat formatOf(Value value) {
  rt::Tensor tensor = *toRuntimeTensor(value);
  return {tensor.type, tensor.quantization};
}

RankedTensorType withFormat(Value value, const PortFormat &format) {
  rt::Tensor tensor = *toRuntimeTensor(value);
  tensor.type = format.type;
  tensor.quantization = format.quantization;
  return toTensorType(value.getContext(), tensor);
}

/// The values that hold an f32 tensor as integers.
SmallVector<Value> findIntegerCopies(Value real) {
  SmallVector<Value> copies;
  if (auto conversion = real.getDefiningOp<DequantizeOp>())
    copies.push_back(conversion.getInput());
  // In the order of the layers, since that of a value's uses is not printed.
  for (auto conversion : real.getParentRegion()->getOps<QuantizeOp>())
    if (conversion.getInput() == real)
      copies.push_back(conversion.getResult());
  return copies;
}

/// Whether a port of `format` rounds as the integers `copy` do.
bool roundsAlike(Value copy, const PortFormat &format) {
  return tuning::restate(formatOf(copy), format.type) == format;
}

void eraseIfUnread(Operation *op) {
  if (op->use_empty())
    op->erase();
}

/// Lets an output skip a round trip through integers that the port makes too.
void skipRounding(OpOperand &port, const PortFormat &format) {
  auto back = port.get().getDefiningOp<DequantizeOp>();
  auto forth =
      back ? back.getInput().getDefiningOp<QuantizeOp>() : QuantizeOp();
  if (!forth || !roundsAlike(forth, format))
    return;
  port.set(forth.getInput());
  eraseIfUnread(back);
  eraseIfUnread(forth);
}

/// The same for the readers of an input.
void skipRounding(BlockArgument port, const PortFormat &format) {
  for (Value copy : findIntegerCopies(port)) {
    if (!roundsAlike(copy, format))
      continue;
    for (Operation *reader : llvm::to_vector(copy.getUsers())) {
      if (!isa<DequantizeOp>(reader))
        continue;
      reader->getResult(0).replaceAllUsesWith(port);
      reader->erase();
    }
    eraseIfUnread(copy.getDefiningOp());
  }
}

class PortConverter {
public:
  explicit PortConverter(EntryPoint &entry)
      : entry(entry), function(cast<FunctionOpInterface>(entry.getFunction())),
        body(function.front()), builder(function.getContext()) {}

  Status run() {
    // Ranges are found by tensor number, which holds only until the first edit.
    auto inputs = chooseFormats(getInputNotes(entry), "input");
    TUNE_TRY(inputs);
    auto outputs = chooseFormats(getOutputNotes(entry), "output");
    TUNE_TRY(outputs);
    if (inputs->empty() && outputs->empty())
      return {};
    TUNE_TRY(entry.checkTypesAreFinal());
    entry.remove({annotation::call, annotation::verification});
    for (const Change &change : *outputs)
      convertOutput(change);
    for (const Change &change : *inputs)
      convertInput(change);

    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
      if (isa<QuantizeOp, DequantizeOp>(op) && op.use_empty())
        op.erase();
    function.setType(builder.getFunctionType(
        body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
    return {};
  }

private:
  struct Change {
    unsigned index;
    std::string name;
    PortFormat format;
  };

  std::optional<solver::Range> findRange(rt::TensorId id,
                                         const PortNotes &notes,
                                         const tuning::PlanInputs &inputs) {
    for (const rt::Layer &layer : entry.getGraph().layers)
      if (layer.outputs[0] == id && tuning::isConversion(layer))
        return findRange(layer.inputs[0], notes, inputs);
    if (notes.finalType() == ElementType::I16 && !inputs.wideRanges.empty() &&
        inputs.wideRanges[id])
      return inputs.wideRanges[id];
    if (!inputs.ranges[id] && notes.source.type == ElementType::I16) {
      float end = notes.source.quantization.scale() * INT16_MAX;
      return solver::Range{-end, end};
    }
    return inputs.ranges[id];
  }

  Result<std::vector<Change>> chooseFormats(ArrayRef<PortNotes> ports,
                                            std::string_view kind) {
    std::vector<Change> changes;
    for (auto [index, notes] : llvm::enumerate(ports)) {
      rt::TensorId id = notes.port.tensor;
      ElementType type = notes.finalType();
      if (type == ElementType::F32 ||
          entry.getGraph().tensors[id].type != ElementType::F32)
        continue;
      std::vector<PortFormat> known = {notes.source};
      for (Value copy : findIntegerCopies(entry.getValue(id)))
        known.push_back(formatOf(copy));
      std::optional<PortFormat> format = tuning::choosePortFormat(
          type, known, findRange(id, notes, entry.getPlanInputs()));
      if (!format)
        return makeError(
            kind, " '", notes.port.name, "' cannot be ",
            tuning::portTypeName(type), ", since it has no range: ",
            entry.getCalibrationMethod().empty()
                ? "give calibration data"
                : "it is a mask or a constant, or is float in the source");
      changes.push_back(
          {static_cast<unsigned>(index), notes.port.name, *format});
    }
    return changes;
  }

  /// `value` in `format`, by a layer at the builder's place if it takes one.
  Value convert(Value value, const PortFormat &format, StringRef stem) {
    PortFormat own = formatOf(value);
    if (own == format)
      return value;
    const rt::Op op = rt::conversionOp(own.type, format.type);
    LayerOpInterface layer =
        *createLayer(builder, value.getLoc(), op,
                     uniqueLayerName(body, stem + "." + op.name()), {value},
                     withFormat(value, format).getElementType());
    if (op.is(OpKind::Cast))
      annotation::precision.set(layer,
                                std::string(toString(rt::Precision::F32)));
    return layer->getResult(0);
  }

  void convertInput(const Change &change) {
    BlockArgument port = body.getArgument(change.index);
    skipRounding(port, change.format);
    SmallVector<Value> copies;
    if (!change.format.quantization.empty())
      copies = findIntegerCopies(port);
    SmallVector<OpOperand *> realUses;
    for (OpOperand &use : port.getUses())
      if (!llvm::is_contained(copies, use.getOwner()->getNumResults() == 1
                                          ? use.getOwner()->getResult(0)
                                          : Value()))
        realUses.push_back(&use);

    port.setType(withFormat(port, change.format));
    builder.setInsertionPointToStart(&body);
    for (Value copy : copies)
      copy.replaceAllUsesWith(convert(port, formatOf(copy), change.name));
    if (realUses.empty())
      return;
    Value real = convert(port, {}, change.name);
    for (OpOperand *use : realUses)
      use->set(real);
  }

  /// Lets an integer layer that writes `real` as f32 write integers instead, if
  /// nothing needs f32 but the port. Gives whether it did.
  bool writeIntegers(OpOperand &port, const PortFormat &format) {
    Value real = port.get();
    auto writer = real.getDefiningOp<LayerOpInterface>();
    if (!writer || !tuning::isStatic(writer.getLayerPrecision()) ||
        writer.getOpInfo().integerResult != IntegerResult::Requantized)
      return false;
    std::optional<PortFormat> written =
        tuning::restate(format, rt::activationType(writer.getLayerPrecision()));
    SmallVector<Value> copies = findIntegerCopies(real);
    if (!written || real.getNumUses() != copies.size() + 1 ||
        llvm::any_of(copies,
                     [&](Value copy) { return formatOf(copy) != *written; }))
      return false;
    real.setType(withFormat(real, *written));
    for (Value copy : copies)
      copy.replaceAllUsesWith(real);
    return true;
  }

  void convertOutput(const Change &change) {
    OpOperand &port = body.getTerminator()->getOpOperand(change.index);
    skipRounding(port, change.format);
    Value value = port.get();
    if (!change.format.quantization.empty() &&
        !writeIntegers(port, change.format)) {
      if (auto conversion = value.getDefiningOp<DequantizeOp>())
        value = conversion.getInput();
      for (Value copy : findIntegerCopies(port.get()))
        if (formatOf(copy) == change.format)
          value = copy;
    }
    builder.setInsertionPoint(body.getTerminator());
    port.set(convert(value, change.format, change.name));
  }

  EntryPoint &entry;
  FunctionOpInterface function;
  Block &body;
  OpBuilder builder;
};

} // namespace

Status convertPorts(EntryPoint &entry) { return PortConverter(entry).run(); }

} // namespace tune
